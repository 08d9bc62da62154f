#pragma once

// What every operator's inference is built from. All of it throws InvalidCall.

#include <fmt/core.h>

#include <initializer_list>
#include <limits>
#include <span>
#include <string_view>

#include "ops/call.h"
#include "ops/error.h"

namespace opjury::ops {

template <class... Values>
[[noreturn]] void reject(std::string_view rule, fmt::format_string<Values...> format,
                         Values&&... values) {
  throw InvalidCall(rule, fmt::format(format, std::forward<Values>(values)...));
}

// Arithmetic on sizes, which are non-negative or kUnknown. `what` names the result in an error.
int64_t add_sizes(int64_t a, int64_t b, std::string_view what);
int64_t multiply_sizes(int64_t a, int64_t b, std::string_view what);

inline bool conflict(int64_t a, int64_t b) { return a != kUnknown && b != kUnknown && a != b; }
inline int64_t either_known(int64_t a, int64_t b) { return a == kUnknown ? b : a; }

inline constexpr size_t kAnyNumber = std::numeric_limits<size_t>::max();

void check_input_count(const Call& call, size_t fewest, size_t most);
void check_dtype(const Call& call, DTypeSet allowed);
// check_dtype, and that the other inputs have the first one's dtype.
void check_common_dtype(const Call& call, DTypeSet allowed);
// One input, of an allowed dtype.
const TensorSpec& only_input(const Call& call, DTypeSet allowed);

// The shape of an input that `rule` says has this rank.
Dims shape_of_rank(const TensorSpec& spec, int64_t rank, std::string_view rule);

// Counts `axis` from 0. A scalar has the axes 0 and -1.
int64_t normalize_axis(int64_t axis, int64_t rank);

// Of the same shape as `x` and, where it is known, the same order in memory.
TensorSpec elementwise_like(const TensorSpec& x, DType dtype);

// Typed access to attributes. Without a `fallback`, a missing attribute is an error.
class AttributeReader {
 public:
  // Rejects any attribute that is not `known`.
  AttributeReader(const Call& call, std::initializer_list<std::string_view> known);
  // For a call whose attribute names are already checked.
  explicit AttributeReader(const Call& call) : attrs_(call.attrs) {}

  bool has(std::string_view name) const { return attrs_.contains(name); }
  bool flag(std::string_view name) const;
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  double real(std::string_view name, double fallback) const;
  const Dims& list(std::string_view name) const;
  Dims list(std::string_view name, size_t length, int64_t fallback) const;

  // `choices` names the enumerators in order.
  template <class Enum>
  Enum choice(std::string_view name, std::span<const std::string_view> choices,
              std::optional<Enum> fallback = {}) const {
    return fallback && !has(name) ? *fallback : static_cast<Enum>(choice_index(name, choices));
  }

 private:
  const Attribute& required(std::string_view name) const;
  size_t choice_index(std::string_view name, std::span<const std::string_view> choices) const;

  const Attributes& attrs_;
};

}  // namespace opjury::ops
