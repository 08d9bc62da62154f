#pragma once

// What "simpler" means, and the moves that lead there.

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "harness/case/case.h"

namespace opjury::harness {

// Simplest first.
inline constexpr std::array kDTypesBySimplicity = {
    DType::f32, DType::f64, DType::f16,  DType::bf16, DType::i32,     DType::i64,    DType::i8,
    DType::u8,  DType::c64, DType::c128, DType::i16,  DType::boolean, DType::f8e4m3, DType::f8e5m2};
static_assert(kDTypesBySimplicity.size() == kAllDTypes.size());

// Takes a candidate. True ends the pass, which must then not touch its case again.
using Offer = std::function<bool(Case candidate)>;

// Offers variations of a case whose shapes are all known, the boldest first. They need not be valid
// or simpler: Simplifier sees to that, which is why no pass can loop or change a case's class.
using Pass = bool (*)(const Case& test, const Offer& offer);
std::span<const Pass> simplifying_passes();

// Costlier passes, for when the others are stuck: they pay for a simpler structure with larger
// sizes.
std::span<const Pass> trading_passes();

// Decides which candidates count as simpler than one case.
class Simplifier {
 public:
  explicit Simplifier(const Case& test);

  // Whether `candidate` is strictly simpler, breaks the same rule or none, and costs not much more
  // to run. Fits its `out` to its outputs.
  bool admit(Case& candidate) const;

  // About how many multiplications the case takes.
  double work() const { return standing_.work + standing_.overhead; }

 private:
  struct Standing {
    std::string broken_rule;
    std::vector<TensorSpec> outputs;
    double work = 0;
    double input_elements = 0;  // a part of the work
    double overhead = 0;        // of handling each input, whatever its size
    bool has_empty_input = false;
  };
  static Standing standing_of(const Case& test);
  static std::vector<long double> complexity_of(const Case& test, const Standing& standing);

  Standing standing_;
  std::vector<long double> complexity_;
  std::optional<std::vector<Dims>> out_;
  std::optional<Case> with_buffers_;  // the case, if it has any
};

}  // namespace opjury::harness
