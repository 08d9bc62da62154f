#include "harness/findings/triage/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/findings/triage/opinions.h"
#include "harness/findings/triage/reducer.h"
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
}

void record_origin(const SourcedCase& entry, reports::Finding& finding) {
  Case original = entry.test;
  const Problem problem(original);
  if (!original.expect) original.expect = problem.expectation();
  finding.original_case_json = whole_case_text(problem, original);
  finding.source = source_text(entry);
  finding.seed = entry.seed;
  finding.index = entry.index;
}

void record_case(const FailureReducer& reducer, reports::Finding& finding) {
  Case test = reducer.test;
  const Problem problem(test);
  if (!reducer.failure.only_against_expect) {
    test.expect = problem.expectation();
    test.execution.variant = reducer.failure.variant;
  }
  finding.case_line = call_text(test);
  finding.case_json = whole_case_text(problem, test);
  for (const Case& earlier : test.history) finding.earlier_calls.push_back(call_text(earlier));
}

}  // namespace

std::string source_text(const SourcedCase& entry) {
  if (entry.seed) return fmt::format("seed {}, index {}", *entry.seed, entry.index.value());
  return entry.test.name.empty() ? entry.place
                                 : fmt::format("{} ({})", entry.place, entry.test.name);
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

// True if it is the finding's first failure, as it can be for one from another run, or if it hid a
// new one.
bool Triage::join(const FailedCase& failed, Group& group) {
  reports::Finding& finding = group.finding;
  const bool is_first = finding.count++ == 0;
  if (is_first && finding.message.empty()) record_failure(failed.failure, finding);
  if (is_first) record_origin(failed.entry, finding);
  try {
    if (group.is_known()) return add_masked(failed, reports::Finding(finding)) || is_first;
    if (finding.extent)
      widen_extent(*finding.extent, group.shrunk, probe_for(failed, failed.failure),
                   failed.entry.test, failed.failure);
  } catch (const Interrupted&) {
    // The caller sees the same flag.
  }
  return is_first;
}

bool Triage::add_masked(const FailedCase& failed, const reports::Finding& known) {
  const Failure& failure = failed.failure;
  JudgeOptions options = failed.unmasking;
  if (failure.only_against_expect || known.against_oracle ||
      (!failure.in_inference && !failure.variant.is_named()))
    return false;
  if (failure.in_inference) {
    options.skips_inference = true;
  } else {
    options.left_out.push_back(failure.variant.family());
  }
  const Problem problem(failed.entry.test);
  const std::optional<Verdict> verdict = workers_.ask(failed.participant, problem, options);
  if (!verdict || !verdict->failure) return false;
  const Failure& masked = *verdict->failure;
  // Nothing is left out of the earlier calls, so one of those can fail again.
  if (masked.in_inference ? options.skips_inference
                          : std::ranges::count(options.left_out, masked.variant.family()) > 0)
    return false;
  // The case has been counted, and most faults lie in code that the variants share.
  for (Group* group : related(failed.participant, problem.test.op, masked.kind)) {
    if (group->finding.id != known.id || !admits(*group, failed, problem.test, masked) ||
        !masked.variant.is_named())
      continue;
    return add_masked(
        {failed.entry, failed.participant, masked, failed.fingerprint, failed.recall, options},
        known);
  }
  return add({failed.entry, failed.participant, masked,
              Fingerprint(problem, masked.in_inference, masked.variant), failed.recall, options});
}

bool Triage::add(const FailedCase& failed) {
  const std::string& op = failed.entry.test.op;
  FailureReducer reducer(workers_, failed);
  if (failed.failure.only_against_expect) return investigate(failed, reducer);
  Group* nearest = nullptr;
  size_t most_shared = 0;
  std::vector<std::string> near_misses;
  for (Group* group : related(failed.participant, op, failed.failure.kind)) {
    try {
      if (explains(group->fingerprints, {&failed.fingerprint, 1})) {
        if (admits(*group, failed, failed.entry.test, failed.failure)) return join(failed, *group);
        near_misses.push_back(group->finding.id);
      } else if (group->is_known() && group->finding.extent &&
                 !may_lie_within(*group->finding.extent, failed.entry.test)) {
        near_misses.push_back(group->finding.id);
      }
    } catch (const Interrupted&) {
      // Whose it is cannot be told now. It must not go uncounted, so it is taken as new.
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
  if (++fruitless > kPatience && fruitless % kPatience != 0 && nearest != nullptr)
    return join(failed, *nearest);
  // It lies outside these known faults, so shrinking must not slip into one.
  reducer.is_other_fault = [&](const Case& test, const Failure& failure) {
    return std::ranges::any_of(groups_, [&](const Group& group) {
      return std::ranges::count(near_misses, group.finding.id) > 0 &&
             admits(group, failed, test, failure);
    });
  };
  const bool is_new = investigate(failed, reducer);
  // A reducer that kept restarting its worker uses up more of the patience.
  fruitless = is_new ? 0 : fruitless + std::llround(reducer.cost);
  return is_new;
}

bool Triage::investigate(const FailedCase& failed, FailureReducer& reducer) {
  // Each step costs more than the one before, and none is needed once a finding explains the case.
  bool is_reproduced = true;
  Group* explainer = nullptr;
  const auto is_explained = [&] {
    explainer = explainer_of(identify(failed, reducer, is_reproduced), failed, reducer);
    return explainer != nullptr;
  };
  reports::Diagnosis diagnosis;
  std::optional<FaultExtent> extent;
  reports::Finding opinions{.target = workers_.at(failed.participant).name()};
  try {
    const bool may_shrink = !failed.failure.only_against_expect;
    if (may_shrink && !(reducer.shrink_in_place() && (is_explained() || reducer.is_reliable()))) {
      is_reproduced = reducer.reproduce();
      if (is_reproduced && !is_explained()) reducer.shrink_afresh();
    }
    if (!is_explained()) {
      if (may_shrink && is_reproduced) {
        reducer.tidy();
        diagnosis = reducer.diagnose(identify(failed, reducer, true).finding.needs);
      }
      record_opinions(workers_, failed.participant, Problem(reducer.test), reducer.failure,
                      opinions);
      if (may_shrink && !workers_.at(failed.participant).is_oracle()) {
        const FaultProbe probe = probe_for(failed, reducer.failure);
        extent = measure_extent(probe, reducer.test, reducer.failure);
        if (reducer.test.op == failed.entry.test.op)
          widen_extent(*extent, reducer.test, probe, failed.entry.test, failed.failure);
      }
    }
  } catch (const Interrupted&) {
    // The caller sees the same flag, and stops after this finding.
  }

  Group group = identify(failed, reducer, is_reproduced);
  if (explainer != nullptr) {
    if (!explains(explainer->fingerprints, group.fingerprints))
      explainer->fingerprints.insert(explainer->fingerprints.end(), group.fingerprints.begin(),
                                     group.fingerprints.end());
    return join(failed, *explainer);
  }
  // A known finding with the same needs has this id, and is another fault.
  const auto is_taken = [&](const std::string& id) {
    return std::ranges::any_of(groups_, [&](const Group& other) { return other.finding.id == id; });
  };
  reports::Finding& finding = group.finding;
  record_failure(reducer.failure, finding);
  record_case(reducer, finding);
  record_origin(failed.entry, finding);
  if (!is_reproduced)
    finding.message += "\nthe case passed when it was run again, so it is not shrunk";
  finding.diagnosis = std::move(diagnosis);
  finding.extent = std::move(extent);
  group.shrunk = reducer.test;
  while (is_taken(finding.id)) finding.id = short_hash(finding.id + finding.case_line);
  finding.oracles = std::move(opinions.oracles);
  finding.stands_alone = std::move(opinions.stands_alone);
  file(std::move(group));
  return true;
}

Triage::Group Triage::identify(const FailedCase& failed, const FailureReducer& reducer,
                               bool is_reproduced) {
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
    finding.needs = group.fingerprints
                        .emplace_back(Problem(reducer.test), failure.in_inference, failure.variant)
                        .needs();
    if (reducer.test.execution.repeats > 1) finding.needs.emplace_back("repeated calls");
  }
  finding.id = short_hash(fmt::format("{}\n{}\n{}\n{}", target, finding.op, name_of(failure.kind),
                                      opjury::join(finding.needs, "\n")));
  return group;
}

Triage::Group* Triage::explainer_of(const Group& group, const FailedCase& failed,
                                    const FailureReducer& reducer) {
  for (Group* other : related(group.participant, group.finding.op, group.finding.kind)) {
    // A finding that had to take another id is still known by its needs.
    const bool has_same_needs =
        other->finding.id == group.finding.id ||
        (!failed.failure.only_against_expect && other->finding.stands_alone != "expect" &&
         other->finding.needs == group.finding.needs && other->finding.kind == group.finding.kind);
    if ((has_same_needs || explains(other->fingerprints, group.fingerprints)) &&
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
    group.finding.count += other.finding.count;
    reports::add_extent(group.finding.extent, other.finding.extent);
  }
  std::erase_if(groups_, is_absorbed);
  groups_.push_back(std::move(group));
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
  const Problem problem(group.shrunk);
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
  std::ranges::stable_sort(findings, {}, &reports::Finding::against_oracle);
  return findings;
}

}  // namespace opjury::harness
