#include <fmt/core.h>

#include "harness/frontends/cli/saved.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {

int infer_command(const std::string& path) {
  const SavedCases saved = load_cases(std::vector{path}, kAnySize);
  if (refuse_if_empty(saved, path)) return kCouldNotRun;
  int status = saved.errors.empty() ? kNothingDiverged : kCouldNotRun;
  for (const std::string& error : saved.errors) print_message(error);
  for (const auto& [test, place, finding] : saved.cases) {
    const bool is_alone = saved.cases.size() == 1;
    try {
      std::vector<TensorSpec> outputs =
          outputs_with_strides(test.call(), test.out.value_or(std::vector<Dims>{}));
      fmt::print("{}", outputs_text(outputs, is_alone));
    } catch (const InvalidCall& error) {
      fmt::print("{}", rejection_text(error, is_alone));
      if (test.expect && test.expect->validity == Validity::invalid) continue;
      print_message(fmt::format("{}: the call breaks the rule that {}", place, error.what()));
      status = kCouldNotRun;
    }
  }
  return status;
}

}  // namespace opjury::harness
