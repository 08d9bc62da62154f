#pragma once

// What a target says that it does not promise, or promises otherwise. docs/reference/contracts.md
// has the clauses.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/case/case.h"

namespace opjury::harness {

// `standard` is for checks. The built-in operators take it as the first. `reduced_range` is for
// quantised products alone.
enum class Precision : uint8_t {
  strict,
  flush_to_zero,
  tf32,
  winograd,
  fft,
  standard,
  relative,
  reduced_range
};
inline constexpr std::array<std::string_view, 8> kPrecisionNames = {
    "strict", "flush_to_zero", "tf32", "winograd", "fft", "default", "relative", "reduced_range"};

// On a size or an attribute.
struct Restriction {
  enum Relation : uint8_t { at_most, at_least, multiple_of, one_of };

  std::string clause;
  std::string name;
  Relation relation;
  std::vector<std::string> values;  // in lower case
};

// A contract's clauses for one operator.
struct Terms {
  int64_t overread = 0;  // bytes
  bool nan_is_unspecified = false;
  bool infinity_is_unspecified = false;
  bool rounds_each_step = false;
  // The ways of Buffers that a target gets only if it asks.
  bool runs_in_place = false;
  bool takes_negative_strides = false;
  std::optional<DType> output{};
  std::optional<Precision> precision{};
  std::vector<Restriction> limits{};
};

class Contract {
 public:
  Contract() = default;
  // Throws BadInput, with the clause.
  explicit Contract(const std::string& text);

  // Each in its plain spelling.
  const std::vector<std::string>& clauses() const { return clauses_; }
  std::string text() const;
  const Terms& terms_for(const std::string& op) const;

 private:
  void add(const std::string& clause);

  std::vector<std::string> clauses_;
  Terms general_;
  std::map<std::string, Terms> by_operator_;
};

// The first limit that a valid call is outside of, or null.
const Restriction* broken_restriction(const Terms& terms, const Case& test);

}  // namespace opjury::harness
