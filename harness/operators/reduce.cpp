#include "harness/operators/common.h"

namespace opjury::harness {
namespace {

Profile extreme_profile(std::string_view name) {
  return {.name = name,
          .dtypes = kFloats | kIntegers,
          .draw = [](Choices& choices, DType dtype,
                     Case& test) { add_input(test, dtype, choices.shape(0, 4, false)); },
          .breakers = {{"X is not empty",
                        [](Choices& choices, Case& test) {
                          if (rank_of(test) == 0) return false;
                          test.shape(0)[choices.below(rank_of(test))] = 0;
                          return true;
                        }}},
          .lacked_traits = {"empty input"},
          .extents = first_input_extents,
          .simpler_forms = without_each_axis};
}

}  // namespace

Profile reduce_max_profile() { return extreme_profile("reduce_max"); }

Profile reduce_min_profile() { return extreme_profile("reduce_min"); }

}  // namespace opjury::harness
