#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "ops/call.h"

namespace opjury::harness {

// Where a generator's decisions come from: a seed, or a fuzzer's bytes.
//
// A case must not depend on the compiler, so never make two draws in one expression whose order
// C++ leaves open, such as the arguments of a call or the operands of `+`.
class Choices {
 public:
  virtual ~Choices() = default;

  // Uniform in [0, bound).
  virtual uint64_t below(uint64_t bound) = 0;

  // Both ends included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(below(high - low + 1));
  }
  bool chance(int percent) { return between(1, 100) > 100 - percent; }

  template <class Range>
  auto pick(const Range& options) {
    return *(std::begin(options) + below(std::size(options)));
  }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return pick(std::span(options));
  }

  // Below, at or just past a vector width up to `most`, and sometimes anywhere up to it.
  int64_t edge_size(int64_t most = 64);
  // A few small sizes, one of which is often an edge size, and rarely 0.
  Dims shape(int64_t least_rank, int64_t most_rank, bool may_be_empty = true);
  Dims permutation(int64_t count);
  // `axis`, counted from the front or from the back.
  int64_t either_end(int64_t axis, int64_t rank);
  // An axis that is out of range by one.
  int64_t axis_past(int64_t rank);

  // Writes a flag as true or 1. A false one is usually left out.
  void write_flag(Attributes& attrs, const char* name, bool value);
  // An enum's name, sometimes in the other letter case.
  std::string spelling(std::string_view name);
  // Writes an attribute, but usually not one that has its default.
  void write(Attributes& attrs, const char* name, Attribute value, bool is_default);
};

// From a function that does what `below` does.
template <class Below>
struct ChoicesBy final : Choices {
  explicit ChoicesBy(Below function) : draw(function) {}
  uint64_t below(uint64_t bound) override { return draw(bound); }
  Below draw;
};

}  // namespace opjury::harness
