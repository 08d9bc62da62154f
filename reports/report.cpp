#include "reports/report.h"

#include <array>

namespace opjury::reports {

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 10> kNames = {
      "crash",       "timeout",        "out_of_bounds",    "accepted_invalid", "rejected_valid",
      "wrong_shape", "input_modified", "unwritten_output", "wrong_value",      "nondeterministic"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace opjury::reports
