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
  if (!original.expect) original.expect = Problem(original).expectation();
  finding.original_case_json = case_text(original);
  finding.source = source_text(entry);
  finding.seed = entry.seed;
  finding.index = entry.index;
}

void record_case(const FailureReducer& reducer, reports::Finding& finding) {
  Case test = reducer.test;
  if (!reducer.failure.only_against_expect) {
    test.expect = Problem(test).expectation();
    test.execution.variant = reducer.failure.variant;
  }
  finding.case_line = case_line(test);
  finding.case_json = case_text(test);
  for (const Case& earlier : test.history) finding.earlier_calls.push_back(case_line(earlier));
}

// True if it is the finding's first failure, as it can be for one from another run.
bool join_finding(const FailedCase& failed, reports::Finding& finding) {
  if (finding.count++ > 0) return false;
  if (finding.message.empty()) record_failure(failed.failure, finding);
  record_origin(failed.entry, finding);
  return true;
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

bool Triage::add(const FailedCase& failed) {
  const std::string& op = failed.entry.test.op;
  FailureReducer reducer(workers_, failed);
  if (failed.failure.only_against_expect) return investigate(failed, reducer);
  Group* nearest = nullptr;
  size_t most_shared = 0;
  for (Group* group : related(failed.participant, op, failed.failure.kind)) {
    if (explains(group->fingerprints, {&failed.fingerprint, 1}))
      return join_finding(failed, group->finding);
    // A guess must not hide a new fault under an accepted one.
    if (!group->finding.known_reason.empty()) continue;
    if (nearest == nullptr) nearest = group;
    for (const Fingerprint& fingerprint : group->fingerprints) {
      const size_t shared = fingerprint.shared_features(failed.fingerprint);
      if (shared > most_shared) std::tie(nearest, most_shared) = std::pair(group, shared);
    }
  }

  int64_t& fruitless = fruitless_[{failed.participant, op, family_of(failed.failure.kind)}];
  if (++fruitless > kPatience && fruitless % kPatience != 0 && nearest != nullptr)
    return join_finding(failed, nearest->finding);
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
    explainer = explainer_of(identify(failed, reducer, is_reproduced));
    return explainer != nullptr;
  };
  reports::Diagnosis diagnosis;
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
    }
  } catch (const Interrupted&) {
    // The caller sees the same flag, and stops after this finding.
  }

  Group group = identify(failed, reducer, is_reproduced);
  if (is_explained()) {
    if (!explains(explainer->fingerprints, group.fingerprints))
      explainer->fingerprints.insert(explainer->fingerprints.end(), group.fingerprints.begin(),
                                     group.fingerprints.end());
    return join_finding(failed, explainer->finding);
  }
  reports::Finding& finding = group.finding;
  record_failure(reducer.failure, finding);
  record_case(reducer, finding);
  record_origin(failed.entry, finding);
  if (!is_reproduced)
    finding.message += "\nthe case passed when it was run again, so it is not shrunk";
  finding.diagnosis = std::move(diagnosis);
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
                                      join(finding.needs, "\n")));
  return group;
}

Triage::Group* Triage::explainer_of(const Group& group) {
  for (Group* other : related(group.participant, group.finding.op, group.finding.kind)) {
    if (other->finding.id == group.finding.id || explains(other->fingerprints, group.fingerprints))
      return other;
  }
  return nullptr;
}

void Triage::file(Group group) {
  // An earlier finding may turn out to be a special form of this one. A known one keeps its id.
  const auto is_absorbed = [&](const Group& other) {
    return is_related(other, group.participant, group.finding.op, group.finding.kind) &&
           other.finding.known_reason.empty() && !other.fingerprints.empty() &&
           std::ranges::all_of(other.fingerprints, [&](const Fingerprint& special) {
             return explains(group.fingerprints, {&special, 1});
           });
  };
  for (const Group& other : groups_) {
    if (is_absorbed(other)) group.finding.count += other.finding.count;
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
  const Problem problem(parse_case(finding.case_json));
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
