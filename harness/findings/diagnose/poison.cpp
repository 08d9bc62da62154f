#include <fmt/core.h>

#include "harness/findings/diagnose/diagnosis.h"
#include "harness/operators/calls.h"
#include "ops/text.h"

namespace opjury::harness {

std::string poison_source(const Case& test, const Probe& probe) {
  constexpr size_t kMostInputs = 8;
  constexpr std::array kPartNames = {"before the start of", "past the end of",
                                     "a gap or an unused element of"};
  const Problem problem(test);
  const auto first_wrong = [&](std::optional<Surrounding> unpoisoned) {
    const std::optional<Failure> failure = probe(problem, {.unpoisoned = unpoisoned});
    if (!failure || !failure->mismatch) return std::string();
    return list_text(failure->mismatch->index) + failure->mismatch->actual;
  };
  const std::string poisoned = first_wrong({});
  std::vector<std::string> sources;
  for (size_t input = 0; input < std::min(test.inputs.size(), kMostInputs); ++input) {
    for (const auto part : {Surrounding::after, Surrounding::before, Surrounding::between}) {
      if (first_wrong(Surrounding{input, part}) != poisoned)
        sources.push_back(
            fmt::format("{} input {}", kPartNames.at(part), input_label(test, input)));
      // A result that changes by itself says nothing of the poison.
      if (!sources.empty() && first_wrong({}) != poisoned) return "";
    }
  }
  if (!sources.empty() || poisoned.empty()) return join(sources, ", and ");
  // Poison from two places leaves a NaN, whichever of them is cleared.
  return first_wrong(Surrounding{Surrounding::kEveryInput, {}}) != poisoned
             ? "outside several inputs"
             : "";
}

}  // namespace opjury::harness
