#pragma once

// What the naive oracle says of a call: each element's true value, and how far from it a correct
// implementation may land.

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "oracles/values.h"

namespace opjury {

struct Bound {
  // No correct implementation errs by more. Infinite for an element that is not judged.
  double limit = 0;
  // For a sum: what its last roundings can add, and the scale of what all the others add when
  // they are independent. `spread` is 0 for anything else.
  double floor = 0;
  double spread = 0;
  // The scale of the steps on the way, from which weaker precision classes are derived. For a sum,
  // that of its terms' magnitudes.
  double magnitude = 0;

  bool is_judged() const { return limit < std::numeric_limits<double>::infinity(); }
};

inline constexpr Bound kNotJudged{std::numeric_limits<double>::infinity()};

struct ReferenceOutput {
  Values values;
  // One for each entry of `values.reals` or `values.integers`; none where all must be exact.
  std::vector<Bound> bounds{};

  Bound bound(size_t entry) const { return bounds.empty() ? Bound{} : bounds[entry]; }
};

// What a right answer shows. A kernel of zeros would pass on all but the last.
enum class Insight : uint8_t {
  zeros,      // and nothing else would
  cancelled,  // the true values are 0, as far as doubles can tell, and the bounds are not
  vague,
  clear,
};
Insight insight_of(const ReferenceOutput& output);
// The names of the outputs on which a pass says nothing.
std::vector<std::string> vague_among(const std::map<std::string, Insight>& outputs);

struct Violation {
  size_t output;
  int64_t element;
  std::string message;
};

// It may refer to the inputs that it was computed from, which must outlive it.
struct Reference {
  std::vector<ReferenceOutput> outputs;
  // Judges what has several right answers: indices of ties, eigenvectors, random draws.
  std::function<std::optional<Violation>(std::span<const Values> outputs)> check_property{};
  // The input has no defined answer, as a singular matrix has none, so refusing it is right too.
  bool may_be_rejected = false;
  // Every run must give the same values, although they are not the reference's.
  bool must_repeat = false;
  // Its bounds already allow for the target's precision class.
  bool has_own_precision = false;
  // If it knows: for each input, which elements it reads. A target must not use the others.
  std::vector<std::vector<bool>> reads{};
};

}  // namespace opjury
