#include <fmt/core.h>

#include "harness/frontends/cli/commands.h"
#include "harness/operators/registry.h"
#include "harness/targets/worker/worker.h"
#include "ops/text.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

void print_declarations(const TargetInfo& info) {
  const auto print_line = [](const char* label, const std::string& text) {
    if (!text.empty()) fmt::print("  {:<14}{}\n", label, reports::printable(text));
  };
  const ScopeNames names = names_in(info.scope);
  print_line("version:", info.version);
  print_line("variants:", join(names_of(info.variants), ", "));
  print_line("operators:", names.ops.size() == operators().size() ? "all"
                           : info.scope.ops == core_operators()   ? "the twenty core ones"
                                                                  : join(names.ops, ", "));
  print_line("dtypes:",
             names.dtypes.size() >= names_in({}).dtypes.size() ? "all" : join(names.dtypes, ", "));
  if (!names.ranks.empty()) print_line("ranks:", list_text(names.ranks));
  if (!info.scope.layouts.contains(Layout::strided))
    print_line("layouts:", join(names.layouts, ", "));
  print_line("contract:", info.contract.text());
  if (info.precision != Precision::strict)
    print_line("precision:", std::string(kPrecisionNames.at(static_cast<size_t>(info.precision))));
}

}  // namespace

int targets_command(const Program& program, const JudgingArguments& judging) {
  std::vector<std::pair<std::string, std::string>> listed;
  for (const TargetEntry& entry : program.targets) {
    const bool is_default = entry.is_default && entry.is_present();
    listed.emplace_back(entry.name, entry.description + (is_default ? " (the default)" : ""));
  }
  for (const ReadyMadeTarget& ready : ready_made_targets())
    listed.emplace_back(ready.name, ready.description);
  if (!judging.targets.empty()) listed.clear();
  for (const std::string& name : judging.targets) listed.emplace_back(name, "");

  for (const auto& [name, description] : listed) {
    fmt::print("{:<16}{}\n", reports::printable(name + " "), description);
    try {
      print_declarations(Worker(launch_for(program.targets, name, judging.python), {}).info());
    } catch (const BadInput& error) {
      if (!judging.targets.empty()) throw;
      // The last line of a traceback is its cause.
      const std::string_view reason = error.what();
      fmt::print("  unavailable:  {}\n", reports::printable(reason.substr(reason.rfind('\n') + 1)));
    }
  }
  return kNothingDiverged;
}

}  // namespace opjury::harness
