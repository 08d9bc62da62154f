#include "harness/findings/triage/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/findings/triage/declarations.h"
#include "harness/findings/triage/opinions.h"
#include "harness/findings/triage/reducer.h"
#include "harness/findings/triage/scales.h"
#include "harness/judge/symptom.h"
#include "harness/operators/calls.h"
#include "harness/sources/files/case_json.h"
#include "harness/support/stable_hash.h"
#include "ops/text.h"
#include "reports/sum.h"

namespace opjury::harness {

namespace {

// A fault with many forms would have every failure shrunk. After this many in a row that bring
// nothing new, only one in this many is.
constexpr int64_t kPatience = 32;
constexpr const char* kNeedsHistory = "earlier calls";
constexpr const char* kNeedsUnknown = "earlier calls, or chance";

bool explains(std::span<const Fingerprint> general, std::span<const Fingerprint> special) {
  return !special.empty() && std::ranges::any_of(general, [&](const Fingerprint& fingerprint) {
    return fingerprint.covers(special.front());
  });
}

void record_failure(const Failure& failure, reports::Finding& finding) {
  finding.variant = failure.variant.name();
  finding.setup = failure.setup;
  finding.message = failure.message;
  finding.mismatch = failure.mismatch;
  finding.site = failure.site;
}

// It holds of the failure itself, and no candidate need test it.
bool is_evident(const std::string& need) {
  return need == "inference" || need.starts_with("broken rule");
}

// Its strides are then no need of any failure.
bool has_one_layout(const TargetInfo& info) {
  return info.scope.layouts.size() == 1 && !info.scope.layouts.contains(Layout::strided);
}

void record_origin(const SourcedCase& entry, reports::Finding& finding) {
  Case original = entry.test;
  const Problem problem(original, !original.expect || operator_of(original).check);
  if (!original.expect) original.expect = problem.expectation();
  finding.original_case_json = whole_case_text(problem, original);
  finding.source = source_text(entry);
  finding.seed = entry.seed;
  finding.index = entry.index;
}

// The case is saved as the target got it. The line leaves out a layout that the target always gets.
void record_case(const TargetInfo& info, const Case& shrunk, const Failure& failure,
                 reports::Finding& finding) {
  const Problem problem(shrunk);
  Case test = in_declared_layout(info, problem);
  if (!failure.only_against_expect) {
    test.expect = problem.expectation();
    test.execution.variant = failure.variant;
  }
  finding.case_line = call_text(has_one_layout(info) ? without_layouts(test) : test);
  finding.case_json = whole_case_text(problem, test);
  for (const Case& earlier : test.history) finding.earlier_calls.push_back(call_text(earlier));
}

}  // namespace

std::string source_text(const SourcedCase& entry) {
  if (entry.seed) return fmt::format("seed {}, index {}", *entry.seed, entry.index.value());
  return entry.test.name.empty() ? entry.place
                                 : fmt::format("{} ({})", entry.place, entry.test.name);
}

reports::Finding finding_for(WorkerSet& workers, size_t participant, const Problem& problem,
                             const Failure& failure, const JudgeOptions& unmasking) {
  const Worker& worker = workers.at(participant);
  reports::Finding finding{.kind = failure.kind,
                           .op = problem.test.op,
                           .target = worker.name(),
                           .against_oracle = worker.is_oracle(),
                           .in_inference = failure.in_inference,
                           .needs = Fingerprint(problem, failure.in_inference).needs()};
  record_failure(failure, finding);
  record_case(worker.info(), problem.test, failure, finding);
  finding.original_case_json = finding.case_json;
  finding.id = short_hash(finding.target + finding.case_json);
  finding.extent =
      measure_extent({workers, participant, failure, unmasking}, problem.test, failure);
  return finding;
}

bool Triage::is_related(const Group& group, size_t participant, const std::string& op, Kind kind) {
  return group.participant == participant && group.finding.op == op &&
         family_of(group.finding.kind) == family_of(kind);
}

std::vector<Triage::Group*> Triage::related(size_t participant, const std::string& op, Kind kind) {
  std::vector<Group*> groups;
  for (Group& group : groups_) {
    if (is_related(group, participant, op, kind)) groups.push_back(&group);
  }
  return groups;
}

bool Triage::admits(const Group& group, const FailedCase& failed, const Case& test,
                    const Failure& failure) {
  if (!group.is_known() || !group.finding.extent) return true;
  return failure.in_inference == group.finding.in_inference &&
         lies_within(*group.finding.extent, group.shrunk, probe_for(failed, failure), test,
                     failure);
}

Triage::Result Triage::join(const FailedCase& failed, Group& group) {
  reports::Finding& finding = group.finding;
  Result result{finding.id, finding.count == 0};
  if (group.is_known()) {
    result.unmasked = unmask(failed, finding);
  } else {
    if (finding.extent)
      widen_extent(*finding.extent, group.shrunk, probe_for(failed, failed.failure),
                   failed.latest(), failed.failure);
    result.unmasked = twin_in_run(failed, group);
  }
  // One from another run has had no failure yet.
  if (result.is_new && finding.message.empty()) record_failure(failed.failure, finding);
  if (result.is_new) record_origin(failed.entry, finding);
  ++finding.count;
  return result;
}

std::optional<FailedCase> Triage::unmask(const FailedCase& failed, const reports::Finding& known) {
  const Failure& failure = failed.failure;
  JudgeOptions options = failed.unmasking;
  if (failure.only_against_expect || known.against_oracle || !options.leave_out(failure))
    return std::nullopt;
  const Problem problem(failed.entry.test);
  const std::optional<Verdict> verdict = workers_.ask(failed.participant, problem, options);
  if (!verdict || !verdict->failure) return std::nullopt;
  const Failure& masked = *verdict->failure;
  // Nothing is left out of the earlier calls, so one of those can fail again.
  if (masked.in_inference ? options.skips_inference
                          : std::ranges::count(options.left_out, masked.variant.family()) > 0)
    return std::nullopt;
  // The case has been counted, and most faults lie in code that the variants share.
  for (Group* group : related(failed.participant, problem.test.op, masked.kind)) {
    if (group->finding.id != known.id || known.in_inference ||
        !admits(*group, failed, problem.test, masked) || !masked.variant.is_named())
      continue;
    return unmask(
        {failed.entry, failed.participant, masked, failed.fingerprint, failed.recall, options},
        known);
  }
  return FailedCase{failed.entry,  failed.participant,
                    masked,        Fingerprint(problem, masked.in_inference, masked.variant),
                    failed.recall, options};
}

std::optional<FailedCase> Triage::twin_in_run(const FailedCase& failed, Group& group) {
  if (!group.may_hide_run || !failed.failure.in_inference || failed.entry.test.infer_only)
    return std::nullopt;
  std::optional<FailedCase> twin = unmask(failed, group.finding);
  if (!twin) return std::nullopt;
  const bool is_same = twin->failure.kind == failed.failure.kind;
  // Each further try could wait for the timeout again.
  group.may_hide_run = !is_same && twin->failure.kind != Kind::timeout;
  // All the failures of calls that break one rule have one cause.
  return is_same || !failed.fingerprint.broken_rule().empty() ? twin : std::nullopt;
}

Triage::Result Triage::add(const FailedCase& failed, const Allowance& allowance) {
  FailureReducer reducer(workers_, failed);
  Result result;
  workers_.set_deadline(allowance.shrinking);
  try {
    result = join_or_investigate(failed, reducer, allowance);
  } catch (const Interrupted&) {
    result.cut_short.emplace(reducer.test, reducer.failure);
  }
  workers_.set_deadline({});
  return result;
}

Triage::Result Triage::join_or_investigate(const FailedCase& failed, FailureReducer& reducer,
                                           const Allowance& allowance) {
  const std::string& op = failed.latest().op;
  if (failed.failure.only_against_expect) return investigate(failed, reducer, allowance.finishing);
  Group* nearest = nullptr;
  size_t most_shared = 0;
  std::vector<std::string> near_misses;
  for (Group* group : related(failed.participant, op, failed.failure.kind)) {
    if (explains(group->fingerprints, {&failed.fingerprint, 1})) {
      if (admits(*group, failed, failed.latest(), failed.failure)) return join(failed, *group);
      near_misses.push_back(group->finding.id);
    } else if (group->is_known() && group->finding.extent &&
               !may_lie_within(*group->finding.extent, failed.latest())) {
      near_misses.push_back(group->finding.id);
    }
    // A guess must not hide a new fault under an accepted one.
    if (group->is_known()) continue;
    if (nearest == nullptr) nearest = group;
    for (const Fingerprint& fingerprint : group->fingerprints) {
      const size_t shared = fingerprint.shared_features(failed.fingerprint);
      if (shared > most_shared) std::tie(nearest, most_shared) = std::pair(group, shared);
    }
  }

  int64_t& fruitless = fruitless_[{failed.participant, op, family_of(failed.failure.kind)}];
  // A run with a time rations shrinking by that.
  if (allowance.finishing == Deadline() && ++fruitless > kPatience && fruitless % kPatience != 0 &&
      nearest != nullptr)
    return join(failed, *nearest);
  // It lies outside these known faults, so shrinking must not slip into one.
  reducer.is_other_fault = [&](const Case& test, const Failure& failure) {
    return std::ranges::any_of(groups_, [&](const Group& group) {
      return std::ranges::count(near_misses, group.finding.id) > 0 &&
             admits(group, failed, test, failure);
    });
  };
  Result result = investigate(failed, reducer, allowance.finishing);
  // A reducer that kept restarting its worker uses up more of the patience.
  fruitless = result.is_new ? 0 : fruitless + std::llround(reducer.cost);
  return result;
}

Triage::Result Triage::investigate(const FailedCase& failed, FailureReducer& reducer,
                                   Deadline finishing) {
  // Each step costs more than the one before, and none is needed once a finding explains the case.
  bool is_reproduced = true;
  Group* explainer = nullptr;
  const auto is_explained = [&] {
    explainer = explainer_of(identify(failed, reducer, is_reproduced), failed, reducer);
    return explainer != nullptr;
  };
  const bool may_shrink = !failed.failure.only_against_expect;
  if (may_shrink && !(reducer.shrink_in_place() && (is_explained() || reducer.is_reliable()))) {
    is_reproduced = reducer.reproduce();
    if (is_reproduced && !is_explained()) reducer.shrink_afresh();
  }
  workers_.set_deadline(finishing);
  if (is_explained()) {
    const std::vector<Fingerprint> own = identify(failed, reducer, is_reproduced).fingerprints;
    if (!explains(explainer->fingerprints, own))
      explainer->fingerprints.insert(explainer->fingerprints.end(), own.begin(), own.end());
    return join(failed, *explainer);
  }

  if (may_shrink && is_reproduced) reducer.tidy();
  Group group = identify(failed, reducer, is_reproduced);
  group.shrunk = reducer.test;
  reports::Finding& finding = group.finding;
  record_failure(reducer.failure, finding);
  record_case(workers_.at(failed.participant).info(), reducer.test, reducer.failure, finding);
  record_origin(failed.entry, finding);
  if (!is_reproduced)
    finding.message += "\nthe case passed when it was run again, so it is not shrunk";
  Result result{.is_new = true};
  group.may_hide_run = finding.in_inference;
  try {
    examine(failed, reducer, is_reproduced, finding);
    result.unmasked = twin_in_run(failed, group);
  } catch (const OutOfTime&) {
    // The shrunk case is worth more than all that could be said of it.
  }
  // A known finding with the same needs has this id, and is another fault.
  const auto is_taken = [&](const std::string& id) {
    return std::ranges::any_of(groups_, [&](const Group& other) { return other.finding.id == id; });
  };
  while (is_taken(finding.id)) finding.id = short_hash(finding.id + finding.case_line);
  if (may_shrink && !finding.against_oracle) group.unmeasured.emplace(failed, reducer.failure);
  result.finding_id = finding.id;
  file(std::move(group));
  return result;
}

void Triage::examine(const FailedCase& failed, FailureReducer& reducer, bool is_reproduced,
                     reports::Finding& finding) {
  const Failure failure = reducer.failure;
  if (!failure.only_against_expect && is_reproduced)
    finding.diagnosis = reducer.diagnose(finding.needs);
  record_opinions(workers_, failed.participant, Problem(reducer.test), failure, finding);
  if (!failure.only_against_expect && is_reproduced && !finding.against_oracle)
    finding.diagnosis.declaration = explaining_declaration(workers_, failed, reducer.test, finding);
  // A formula has many steps. Where rounding them explains the errors, a narrow sum is a poor
  // guess.
  if (operator_of(reducer.test).oracle.compute_under &&
      finding.diagnosis.declaration.find("rounding=") != std::string::npos)
    finding.diagnosis.precision.clear();
}

bool Triage::has_unmeasured() const {
  return std::ranges::any_of(groups_,
                             [](const Group& group) { return group.unmeasured.has_value(); });
}

void Triage::measure_next(Deadline deadline) {
  Group& group = *std::ranges::find_if(
      groups_, [](const Group& other) { return other.unmeasured.has_value(); });
  const auto [failed, failure] = std::exchange(group.unmeasured, {}).value();
  reports::Finding& finding = group.finding;
  workers_.set_deadline(deadline);
  try {
    const FaultProbe probe = probe_for(failed, failure);
    finding.extent = measure_extent(probe, group.shrunk, failure);
    if (group.shrunk.op == failed.latest().op)
      widen_extent(*finding.extent, group.shrunk, probe, failed.latest(), failed.failure);
    // Only the extent says where a limit would lie.
    if (finding.kind == Kind::rejected_valid && finding.diagnosis.declaration.empty())
      finding.diagnosis.declaration =
          explaining_declaration(workers_, failed, group.shrunk, finding);
  } catch (const Interrupted&) {
    // If the finding is accepted without an extent, it gets one then.
  }
  workers_.set_deadline({});
}

Triage::Group Triage::identify(const FailedCase& failed, const FailureReducer& reducer,
                               bool is_reproduced) const {
  const Worker& worker = workers_.at(failed.participant);
  const Failure& failure = reducer.failure;
  Group group{.finding = {.kind = failure.kind,
                          .op = reducer.test.op,
                          .target = worker.name(),
                          .against_oracle = worker.is_oracle(),
                          .in_inference = failure.in_inference},
              .participant = failed.participant};
  reports::Finding& finding = group.finding;
  const std::string target = reports::identity_of(worker.name(), workers_.participants());
  if (failure.only_against_expect) {
    // Each case that the oracle and its `expect` disagree on is a matter of its own.
    finding.id = short_hash(target + case_text(reducer.test));
    return group;
  }
  if (!is_reproduced || !reducer.test.history.empty()) {
    // Which calls meet in a cache says little about the fault, and nothing about other failures.
    finding.needs = {is_reproduced ? kNeedsHistory : kNeedsUnknown};
  } else {
    finding.needs =
        group.fingerprints
            .emplace_back(
                Problem(reducer.is_placed_to_evade ? as_needed(reducer.test, {}) : reducer.test,
                        false),
                failure.in_inference, failure.variant)
            .needs();
    if (!reducer.has_settled) {
      std::erase_if(finding.needs, [&](const std::string& need) {
        return !is_evident(need) && !reducer.tested_needs.contains(need);
      });
    }
    if (reducer.test.execution.repeats > 1) finding.needs.emplace_back("repeated calls");
  }
  finding.is_partly_shrunk = !is_reproduced || !reducer.has_settled;
  // An id that stands for all of a fault's needs must not pass to a finding that has only some.
  const bool lacks_needs = !reducer.has_settled && !group.fingerprints.empty();
  finding.id =
      short_hash(fmt::format("{}\n{}\n{}\n{}{}", target, finding.op, name_of(failure.kind),
                             opjury::join(finding.needs, "\n"), lacks_needs ? "\nand more" : ""));
  return group;
}

Triage::Group* Triage::explainer_of(const Group& group, const FailedCase& failed,
                                    const FailureReducer& reducer) {
  for (Group* other : related(group.participant, group.finding.op, group.finding.kind)) {
    // A finding that had to take another id is still known by its needs.
    const bool has_same_needs =
        other->finding.id == group.finding.id ||
        (!failed.failure.only_against_expect && other->finding.stands_alone != "expect" &&
         other->finding.is_partly_shrunk == group.finding.is_partly_shrunk &&
         other->finding.needs == group.finding.needs && other->finding.kind == group.finding.kind);
    // An accepted finding that claims only some of its needs stands for no more than its case has.
    const bool are_needs_whole =
        !other->is_known() || !other->finding.is_partly_shrunk || other->fingerprints.empty();
    if (((has_same_needs && are_needs_whole) ||
         explains(other->fingerprints, group.fingerprints)) &&
        admits(*other, failed, reducer.test, reducer.failure))
      return other;
  }
  return nullptr;
}

void Triage::file(Group group) {
  // An earlier finding may turn out to be a special form of this one. A known one keeps its id.
  const auto is_absorbed = [&](const Group& other) {
    return is_related(other, group.participant, group.finding.op, group.finding.kind) &&
           !other.is_known() && !other.fingerprints.empty() &&
           std::ranges::all_of(other.fingerprints, [&](const Fingerprint& special) {
             return explains(group.fingerprints, {&special, 1});
           });
  };
  for (const Group& other : groups_) {
    if (!is_absorbed(other)) continue;
    heirs_[other.finding.id] = group.finding.id;
    group.finding.count += other.finding.count;
    reports::add_extent(group.finding.extent, other.finding.extent);
  }
  std::erase_if(groups_, is_absorbed);
  heirs_.erase(group.finding.id);
  groups_.push_back(std::move(group));
}

std::string Triage::covering_id(const FailedCase& failed) const {
  const auto covering = std::ranges::find_if(groups_, [&](const Group& group) {
    return is_related(group, failed.participant, failed.latest().op, failed.failure.kind) &&
           explains(group.fingerprints, {&failed.fingerprint, 1});
  });
  return covering == groups_.end() ? "" : covering->finding.id;
}

bool Triage::may_be_known(const FailedCase& failed) const {
  return std::ranges::any_of(groups_, [&](const Group& group) {
    return group.is_known() &&
           is_related(group, failed.participant, failed.latest().op, failed.failure.kind) &&
           may_lie_within(group.finding.extent.value_or(FaultExtent{}), failed.latest());
  });
}

std::string Triage::likeliest_new_id(const FailedCase& failed) const {
  const auto alike = std::ranges::find_if(groups_, [&](const Group& group) {
    const std::optional<FaultExtent>& extent = group.finding.extent;
    return !group.is_known() && !failed.failure.only_against_expect &&
           is_related(group, failed.participant, failed.latest().op, failed.failure.kind) &&
           explains(group.fingerprints, {&failed.fingerprint, 1}) &&
           (!extent || is_among(extent->symptoms, failed.failure.symptom));
  });
  return alike == groups_.end() ? "" : alike->finding.id;
}

std::string Triage::heir_of(std::string id) const {
  while (heirs_.contains(id)) id = heirs_.at(id);
  return id;
}

reports::Finding Triage::unshrunk_finding(const FailedCase& failed) const {
  FailureReducer reducer(workers_, failed);
  reducer.has_settled = false;
  // Whether it needs its earlier calls is as untested as the rest.
  const Case whole = reducer.test;
  reducer.test.history.clear();
  reducer.test.execution.repeats = 1;
  reports::Finding finding = identify(failed, reducer, true).finding;
  finding.id = short_hash(finding.id + case_text(failed.entry.test));
  finding.is_partly_shrunk = true;
  record_failure(failed.failure, finding);
  record_case(workers_.at(failed.participant).info(), whole, failed.failure, finding);
  record_origin(failed.entry, finding);
  return finding;
}

void Triage::adopt(const reports::Finding& finding) {
  const std::vector<reports::Participant> participants = workers_.participants();
  const reports::Participant* participant = reports::find_participant(participants, finding.target);
  if (participant == nullptr) return;
  Group& group =
      groups_.emplace_back(Group{finding, static_cast<size_t>(participant - participants.data())});
  group.finding.target = participant->name;
  group.finding.against_oracle = participant->is_oracle;
  group.shrunk = parse_case(finding.case_json);
  if (has_one_layout(workers_.at(group.participant).info()))
    group.shrunk = without_layouts(group.shrunk);
  const Problem problem(
      finding.is_partly_shrunk ? group.shrunk : as_needed(group.shrunk, finding.needs), false);
  const bool has_fingerprint = finding.stands_alone != "expect" && problem.earlier.empty() &&
                               finding.needs != std::vector<std::string>{kNeedsUnknown};
  if (has_fingerprint)
    group.fingerprints.emplace_back(problem, finding.in_inference, problem.test.execution.variant);
}

std::vector<reports::Finding> Triage::findings() const {
  std::vector<reports::Finding> findings;
  for (const Group& group : groups_) {
    if (group.finding.count > 0) findings.push_back(group.finding);
  }
  return findings;
}

}  // namespace opjury::harness
