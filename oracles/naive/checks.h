#pragma once

// The naive oracle's own validation. Sizes are 128 bits wide, so that no check can itself overflow.

#include <fmt/core.h>

#include <functional>
#include <string_view>

#include "ops/call.h"
#include "ops/error.h"

namespace opjury::naive {

using Wide = __int128_t;

// A size that may be unknown. Arithmetic on an unknown is unknown, and comparing one is false.
class Size {
 public:
  Size() = default;
  Size(Wide value) : value_(value), known_(true) {}  // implicit, so that formulas read plainly
  static Size of(int64_t dimension) { return dimension == kUnknown ? Size() : Size(dimension); }

  bool known() const { return known_; }
  Wide value() const { return value_; }
  Size or_else(Size other) const { return known_ ? *this : other; }
  // As an entry of a shape. Rejects a size above 2^63 - 1.
  int64_t dimension() const;

  friend Size operator+(Size a, Size b) { return both(a, b) ? a.value_ + b.value_ : Size(); }
  friend Size operator-(Size a, Size b) { return both(a, b) ? a.value_ - b.value_ : Size(); }
  friend Size operator*(Size a, Size b) { return both(a, b) ? a.value_ * b.value_ : Size(); }
  friend bool operator<(Size a, Size b) { return both(a, b) && a.value_ < b.value_; }
  friend bool differ(Size a, Size b) { return a < b || b < a; }

 private:
  static bool both(Size a, Size b) { return a.known_ && b.known_; }

  Wide value_ = 0;
  bool known_ = false;
};

// `size`, after rejecting it if it is above 2^63 - 1.
inline Size fitting(Size size) { return size.dimension(), size; }

// The number of elements, which is unknown if any size is. Rejects more than 2^63 - 1.
Size count_elements(const Dims& shape);

// A call so broken that its attributes cannot be read into numbers.
class MalformedCall : public InvalidCall {
 public:
  using InvalidCall::InvalidCall;
};

// Throws MalformedCall.
[[noreturn]] void reject_form(const Call& call, std::string_view rule);

// A call under validation, whose inputs have the number and the dtypes that its signature gives. A
// rejection quotes the rule and the whole call.
struct Checker {
  const Call& call;
  // An attribute's value, or else its default. Throws MalformedCall where the signature does not
  // allow what the call has.
  std::function<const Attribute&(std::string_view name)> attribute;

  void require(bool holds, std::string_view rule) const {
    if (!holds) reject(rule);
  }
  [[noreturn]] void reject(std::string_view rule) const;

  // The shape of an input that `rule` says has this rank.
  Dims shape_of_rank(size_t input, size_t rank, std::string_view rule) const;
  // Counted from 0. A scalar has the axes 0 and -1.
  int64_t axis(int64_t given, size_t rank) const;

  bool has(std::string_view name) const { return call.attrs.contains(name); }
  bool flag(std::string_view name) const;
  int64_t integer(std::string_view name) const { return std::get<int64_t>(attribute(name)); }
  double number(std::string_view name) const;
  Dims list(std::string_view name) const { return std::get<Dims>(attribute(name)); }
  Dims list(std::string_view name, size_t length) const;
  // In lower case.
  std::string choice(std::string_view name) const;
};

}  // namespace opjury::naive
