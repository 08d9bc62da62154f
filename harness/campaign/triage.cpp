#include "harness/campaign/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/campaign/inquiry.h"
#include "harness/campaign/opinions.h"
#include "harness/case/case_json.h"
#include "harness/stable_hash.h"
#include "ops/text.h"
#include "reports/sum.h"

namespace opjury::harness {

namespace {

// A fault with many forms would have every failure shrunk. After this many in a row that bring
// nothing new, only one in this many is.
constexpr int64_t kPatience = 32;
constexpr const char* kNeedsHistory = "earlier calls";
constexpr const char* kNeedsUnknown = "earlier calls, or chance";

bool explains(std::span<const Signature> general, std::span<const Signature> special) {
  return !special.empty() && std::ranges::any_of(general, [&](const Signature& signature) {
    return signature.covers(special.front());
  });
}

void record_failure(const Failure& failure, reports::Finding& finding) {
  finding.variant = failure.variant;
  finding.setup = failure.setup;
  finding.message = failure.message;
  finding.mismatch = failure.mismatch;
}

void record_origin(const Entry& entry, reports::Finding& finding) {
  Case original = entry.test;
  if (!original.expect) original.expect = Problem(original).expectation();
  finding.original_case_json = case_text(original);
  finding.source = source_text(entry);
  finding.seed = entry.seed;
  finding.index = entry.index;
}

void record_case(const Inquiry& inquiry, reports::Finding& finding) {
  Case test = inquiry.test;
  if (!inquiry.failure.only_against_expect) {
    test.expect = Problem(test).expectation();
    test.execution.variant = inquiry.failure.variant;
  }
  finding.case_line = case_line(test);
  finding.case_json = case_text(test);
  for (const Case& earlier : test.history) finding.earlier_calls.push_back(case_line(earlier));
}

// True if it is the finding's first incident, as it can be for one from another run.
bool join_finding(const Incident& incident, reports::Finding& finding) {
  if (finding.count++ > 0) return false;
  if (finding.message.empty()) record_failure(incident.failure, finding);
  record_origin(incident.entry, finding);
  return true;
}

}  // namespace

std::string source_text(const Entry& entry) {
  if (entry.seed) return fmt::format("seed {}, index {}", *entry.seed, entry.index.value());
  return entry.test.name.empty() ? entry.place
                                 : fmt::format("{} ({})", entry.place, entry.test.name);
}

bool Triage::is_related(const Group& group, size_t seat, const std::string& op, Kind kind) {
  return group.seat == seat && group.finding.op == op &&
         family_of(group.finding.kind) == family_of(kind);
}

std::vector<Triage::Group*> Triage::related(size_t seat, const std::string& op, Kind kind) {
  std::vector<Group*> groups;
  for (Group& group : groups_) {
    if (is_related(group, seat, op, kind)) groups.push_back(&group);
  }
  return groups;
}

bool Triage::add(const Incident& incident) {
  const std::string& op = incident.entry.test.op;
  Inquiry inquiry(jury_, incident);
  if (incident.failure.only_against_expect) return investigate(incident, inquiry);
  Group* nearest = nullptr;
  size_t most_shared = 0;
  for (Group* group : related(incident.seat, op, incident.failure.kind)) {
    if (explains(group->signatures, {&incident.signature, 1}))
      return join_finding(incident, group->finding);
    // A guess must not hide a new fault under an accepted one.
    if (!group->finding.known_reason.empty()) continue;
    if (nearest == nullptr) nearest = group;
    for (const Signature& signature : group->signatures) {
      const size_t shared = signature.shared_features(incident.signature);
      if (shared > most_shared) std::tie(nearest, most_shared) = std::pair(group, shared);
    }
  }

  int64_t& fruitless = fruitless_[{incident.seat, op, family_of(incident.failure.kind)}];
  if (++fruitless > kPatience && fruitless % kPatience != 0 && nearest != nullptr)
    return join_finding(incident, nearest->finding);
  const bool is_new = investigate(incident, inquiry);
  // An inquiry that kept restarting its worker uses up more of the patience.
  fruitless = is_new ? 0 : fruitless + std::llround(inquiry.cost);
  return is_new;
}

bool Triage::investigate(const Incident& incident, Inquiry& inquiry) {
  // Each step costs more than the one before, and none is needed once a finding explains the case.
  bool is_reproduced = true;
  Group* explainer = nullptr;
  const auto is_explained = [&] {
    explainer = explainer_of(identify(incident, inquiry, is_reproduced));
    return explainer != nullptr;
  };
  reports::Diagnosis diagnosis;
  reports::Finding opinions{.target = jury_.seat(incident.seat).name()};
  try {
    const bool may_shrink = !incident.failure.only_against_expect;
    if (may_shrink && !(inquiry.shrink_in_place() && (is_explained() || inquiry.is_reliable()))) {
      is_reproduced = inquiry.reproduce();
      if (is_reproduced && !is_explained()) inquiry.shrink_afresh();
    }
    if (!is_explained()) {
      if (may_shrink && is_reproduced) {
        inquiry.tidy();
        diagnosis = inquiry.diagnose(identify(incident, inquiry, true).finding.needs);
      }
      record_opinions(jury_, incident.seat, Problem(inquiry.test), inquiry.failure, opinions);
    }
  } catch (const Interrupted&) {
    // The caller sees the same flag, and stops after this finding.
  }

  Group group = identify(incident, inquiry, is_reproduced);
  if (is_explained()) {
    if (!explains(explainer->signatures, group.signatures))
      explainer->signatures.insert(explainer->signatures.end(), group.signatures.begin(),
                                   group.signatures.end());
    return join_finding(incident, explainer->finding);
  }
  reports::Finding& finding = group.finding;
  record_failure(inquiry.failure, finding);
  record_case(inquiry, finding);
  record_origin(incident.entry, finding);
  if (!is_reproduced)
    finding.message += "\nthe case passed when it was run again, so it is not shrunk";
  finding.diagnosis = std::move(diagnosis);
  finding.oracles = std::move(opinions.oracles);
  finding.stands_alone = std::move(opinions.stands_alone);
  file(std::move(group));
  return true;
}

Triage::Group Triage::identify(const Incident& incident, const Inquiry& inquiry,
                               bool is_reproduced) {
  const Worker& worker = jury_.seat(incident.seat);
  const Failure& failure = inquiry.failure;
  Group group{.finding = {.kind = failure.kind,
                          .op = inquiry.test.op,
                          .target = worker.name(),
                          .against_oracle = worker.is_oracle(),
                          .in_inference = failure.in_inference},
              .seat = incident.seat};
  reports::Finding& finding = group.finding;
  const std::string target = reports::identity_of(worker.name(), jury_.participants());
  if (failure.only_against_expect) {
    // Each case that the oracle and its `expect` disagree on is a matter of its own.
    finding.id = short_hash(target + case_text(inquiry.test));
    return group;
  }
  if (!is_reproduced || !inquiry.test.history.empty()) {
    // Which calls meet in a cache says little about the fault, and nothing about other incidents.
    finding.needs = {is_reproduced ? kNeedsHistory : kNeedsUnknown};
  } else {
    finding.needs =
        group.signatures.emplace_back(Problem(inquiry.test), failure.in_inference, failure.variant)
            .needs();
    if (inquiry.test.execution.repeats > 1) finding.needs.emplace_back("repeated calls");
  }
  finding.id = short_hash(fmt::format("{}\n{}\n{}\n{}", target, finding.op, name_of(failure.kind),
                                      join(finding.needs, "\n")));
  return group;
}

Triage::Group* Triage::explainer_of(const Group& group) {
  for (Group* other : related(group.seat, group.finding.op, group.finding.kind)) {
    if (other->finding.id == group.finding.id || explains(other->signatures, group.signatures))
      return other;
  }
  return nullptr;
}

void Triage::file(Group group) {
  // An earlier finding may turn out to be a special form of this one. A known one keeps its id.
  const auto is_absorbed = [&](const Group& other) {
    return is_related(other, group.seat, group.finding.op, group.finding.kind) &&
           other.finding.known_reason.empty() && !other.signatures.empty() &&
           std::ranges::all_of(other.signatures, [&](const Signature& special) {
             return explains(group.signatures, {&special, 1});
           });
  };
  for (const Group& other : groups_) {
    if (is_absorbed(other)) group.finding.count += other.finding.count;
  }
  std::erase_if(groups_, is_absorbed);
  groups_.push_back(std::move(group));
}

void Triage::adopt(const reports::Finding& finding) {
  const std::vector<reports::Participant> participants = jury_.participants();
  const reports::Participant* seated = reports::find_participant(participants, finding.target);
  if (seated == nullptr) return;
  Group& group =
      groups_.emplace_back(Group{finding, static_cast<size_t>(seated - participants.data())});
  group.finding.target = seated->name;
  group.finding.against_oracle = seated->is_oracle;
  const Problem problem(parse_case(finding.case_json));
  const bool has_signature = finding.stands_alone != "expect" && problem.earlier.empty() &&
                             finding.needs != std::vector<std::string>{kNeedsUnknown};
  if (has_signature)
    group.signatures.emplace_back(problem, finding.in_inference, problem.test.execution.variant);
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
