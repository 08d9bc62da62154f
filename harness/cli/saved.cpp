#include "harness/cli/saved.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace opjury::harness {

SavedCases load_saved(std::span<const std::string> paths, const JudgingArguments& judging) {
  return load_cases(paths, judging.limits);
}

std::vector<Entry> entries_of(SavedCases saved, Session& session) {
  session.report().errors = std::move(saved.errors);
  const std::vector<reports::Participant> participants = session.jury().participants();
  std::set<std::string> absent_targets;
  std::vector<Entry> entries;
  for (auto& [test, place, finding] : saved.cases) {
    const std::string target = finding ? finding->target : "";
    const bool is_here =
        target.empty() || std::ranges::count(participants, target, &reports::Participant::name) > 0;
    if (!is_here && absent_targets.insert(target).second) {
      print_message(fmt::format("{} is a finding against another target; to judge that one, add {}",
                                place, shell_line({"--target", target})));
    }
    entries.push_back({std::move(test), std::move(place)});
  }
  return entries;
}

bool refuse_if_empty(const SavedCases& saved) {
  if (!saved.cases.empty()) return false;
  for (const std::string& error : saved.errors) print_message(error);
  if (saved.errors.empty()) print_message("there is no case to judge");
  return true;
}

}  // namespace opjury::harness
