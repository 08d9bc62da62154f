#include "harness/frontends/cli/saved.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "harness/targets/worker/messages.h"

namespace opjury::harness {
namespace {

// Under libFuzzer, AddressSanitizer saw any read beside a tensor. Here only a guard page does, so
// the case is also run with one directly against each end.
void add_guarded_forms(const SavedCase& failed, std::vector<SavedCase>& cases) {
  const Execution& own = failed.test.execution;
  for (Guard guard : {Guard::end, Guard::start}) {
    if (failed.test.infer_only || (own.guard == guard && own.offset == 0)) continue;
    Execution& execution = cases.emplace_back(failed).test.execution;
    execution.guard = guard;
    execution.offset = 0;
  }
}

bool needs_own_memory_limit(const SavedCase& entry) {
  return entry.finding && entry.finding->message.starts_with(kOverMemoryLimit) &&
         entry.finding->replay.find(" --memory-limit ") != std::string::npos;
}

}  // namespace

SavedCases load_saved(std::span<const std::string> paths, const JudgingArguments& judging) {
  SavedCases saved = load_cases(paths, judging.limits);
  std::vector<SavedCase> guarded;
  bool has_failures = false;
  for (const SavedCase& entry : saved.cases) {
    if (!is_libfuzzer_failure(std::filesystem::path(entry.place).filename().string())) continue;
    has_failures = true;
    add_guarded_forms(entry, guarded);
  }
  saved.cases.insert(saved.cases.end(), guarded.begin(), guarded.end());
  if (has_failures) {
    print_message(
        "a libFuzzer crash that passes here may show only under a sanitizer, or on another target; "
        "see guides/c-library.md in the manual");
  }
  const auto limited = std::ranges::find_if(saved.cases, needs_own_memory_limit);
  if (limited != saved.cases.end() && judging.memory_limit == kDefaultMemoryLimit) {
    print_message(
        fmt::format("{} has a --memory-limit in its replay command, and may pass without it: {}",
                    limited->place, limited->finding->message));
  }
  return saved;
}

std::vector<SourcedCase> entries_of(SavedCases saved, Session& session) {
  session.report().errors = std::move(saved.errors);
  const std::vector<reports::Participant> participants = session.workers().participants();
  std::set<std::string> absent_targets;
  for (auto entry = saved.cases.rbegin(); entry != saved.cases.rend(); ++entry) {
    if (!entry->finding) continue;
    session.replayed_ids.insert(entry->finding->id);
    for (const reports::Finding& form : entry->finding->other_forms)
      session.replayed_ids.erase(form.id);
  }
  std::vector<SourcedCase> entries;
  for (auto& [test, place, finding] : saved.cases) {
    const std::string target = finding ? finding->target : "";
    const bool is_here =
        target.empty() || std::ranges::count(participants, target, &reports::Participant::name) > 0;
    if (!is_here && absent_targets.insert(target).second) {
      print_message(fmt::format("{} is a finding against another target; to judge that one, add {}",
                                place, shell_line({"--target", target})));
    }
    if (is_here && test.execution.variant.is_named())
      session.named_variants[test.op].insert(test.execution.variant.name());
    entries.push_back({std::move(test), std::move(place)});
  }
  return entries;
}

bool refuse_if_empty(const SavedCases& saved, const std::string& place) {
  if (!saved.cases.empty()) return false;
  for (const std::string& error : saved.errors) print_message(error);
  if (saved.errors.empty()) print_message("there is no case to judge in " + place);
  return true;
}

}  // namespace opjury::harness
