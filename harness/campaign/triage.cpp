#include "harness/campaign/triage.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "harness/campaign/opinions.h"
#include "harness/case/case_json.h"
#include "harness/shrink/shrinker.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

// A fault with many forms would have every failure shrunk. After this many in a row that bring
// nothing new, only one in this many is.
constexpr int64_t kPatience = 32;
constexpr int kRepeatAttempts = 3;
constexpr int64_t kMostCostlyAttempts = 24;
// For the candidates of a case that hangs, and of any other.
constexpr Seconds kHangingTimeout{0.2};
constexpr Seconds kShrinkingTimeout{1};

// A stray write crashes where it meets a guard page and is seen in a margin elsewhere: one fault.
Kind family_of(Kind kind) { return kind == Kind::out_of_bounds ? Kind::crash : kind; }

// FNV-1a, which unlike std::hash is the same everywhere.
std::string identity_hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325U;
  for (char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3U;
  return fmt::format("{:08x}", static_cast<uint32_t>(hash ^ hash >> 32));
}

// A file's name without its folder, so that an id is the same wherever the run started.
std::string identity_of(Jury& jury, size_t seat) {
  const auto file_name = [&](size_t index) {
    return std::filesystem::path(jury.seat(index).name()).filename();
  };
  for (size_t other = 0; other < jury.size(); ++other) {
    if (other != seat && file_name(other) == file_name(seat)) return jury.seat(seat).name();
  }
  return file_name(seat);
}

// Finds the simplest case that fails as an incident did.
class Inquiry {
 public:
  Inquiry(Jury& jury, const Incident& incident)
      : test(incident.entry.test), failure(incident.failure), jury_(jury), incident_(incident) {}

  void run() {
    // The oracle cannot say what a smaller case's `expect` would be.
    if (failure.only_against_expect) return;
    test.expect.reset();
    test.execution.setup = failure.setup;
    Worker& worker = jury_.seat(incident_.seat);
    const Seconds timeout = worker.timeout();
    const bool hangs = failure.kind == Kind::timeout;
    if (hangs) worker.set_timeout(std::min(timeout, kHangingTimeout));
    repeats = fails_again(test);
    worker.set_timeout(std::min(timeout, hangs ? kHangingTimeout : kShrinkingTimeout));
    if (repeats) shrink_while_affordable();
    worker.set_timeout(timeout);
    // The case must fail as a replay will run it: again, and with the whole timeout.
    if (!repeats || fails_again(test)) return;
    test = incident_.entry.test;
    test.expect.reset();
    failure = incident_.failure;
    repeats = fails_again(test);
  }

  Case test;
  Failure failure;
  bool repeats = true;
  // Candidates that hung, or killed a worker that is slow to start.
  int64_t costly_attempts = 0;

 private:
  void shrink_while_affordable() {
    struct TooCostly {};
    test.name = test.source = "";
    try {
      shrink(test, [&](const Problem& problem) {
        if (costly_attempts >= kMostCostlyAttempts) throw TooCostly{};
        return fails(problem);
      });
    } catch (const TooCostly&) {
      // `test` is the simplest case so far.
    }
  }

  bool fails(const Problem& problem) {
    const std::optional<Verdict> verdict = jury_.judge_seat(incident_.seat, problem);
    const Kind kind = verdict && verdict->failure ? verdict->failure->kind : Kind::wrong_value;
    if (kind == Kind::timeout ||
        (kind == Kind::crash && jury_.seat(incident_.seat).is_slow_to_start()))
      ++costly_attempts;
    if (!verdict || !verdict->failure ||
        family_of(verdict->failure->kind) != family_of(failure.kind) ||
        verdict->failure->in_inference != failure.in_inference) {
      return false;
    }
    failure = *verdict->failure;
    return true;
  }

  bool fails_again(const Case& candidate) {
    const Problem problem(candidate);
    for (int attempt = 0; attempt < kRepeatAttempts; ++attempt) {
      if (fails(problem)) return true;
    }
    return false;
  }

  Jury& jury_;
  const Incident& incident_;
};

}  // namespace

std::string source_text(const Entry& entry) {
  if (entry.seed) return fmt::format("seed {}, index {}", *entry.seed, entry.index.value());
  return entry.test.name.empty() ? entry.place
                                 : fmt::format("{} ({})", entry.place, entry.test.name);
}

std::vector<Triage::Group*> Triage::related(size_t seat, const std::string& op, Kind kind) {
  std::vector<Group*> groups;
  for (Group& group : groups_) {
    if (group.seat == seat && group.finding.op == op &&
        family_of(group.finding.kind) == family_of(kind)) {
      groups.push_back(&group);
    }
  }
  return groups;
}

bool Triage::add(const Incident& incident) {
  const std::string& op = incident.entry.test.op;
  if (incident.failure.only_against_expect) return file(investigate(incident));
  Group* nearest = nullptr;
  size_t most_shared = 0;
  for (Group* group : related(incident.seat, op, incident.failure.kind)) {
    for (const Signature& signature : group->signatures) {
      if (signature.covers(incident.signature)) {
        ++group->finding.count;
        return false;
      }
      const size_t shared = signature.shared_features(incident.signature);
      if (nearest == nullptr || shared > most_shared)
        std::tie(nearest, most_shared) = std::pair(group, shared);
    }
  }

  int64_t& fruitless = fruitless_[{incident.seat, op, family_of(incident.failure.kind)}];
  if (++fruitless > kPatience && fruitless % kPatience != 0 && nearest != nullptr) {
    ++nearest->finding.count;
    return false;
  }
  Group group = investigate(incident);
  // An inquiry that kept restarting its worker uses up more of the patience.
  fruitless += group.costly_attempts;
  const bool is_new = file(std::move(group));
  if (is_new) fruitless = 0;
  return is_new;
}

Triage::Group Triage::investigate(const Incident& incident) {
  Inquiry inquiry(jury_, incident);
  const Worker& worker = jury_.seat(incident.seat);
  reports::Finding finding{
      .op = inquiry.test.op, .target = worker.name(), .against_oracle = worker.is_oracle()};
  try {
    inquiry.run();
    record_opinions(jury_, incident.seat, Problem(inquiry.test), inquiry.failure, finding);
  } catch (const Interrupted&) {
    // The caller sees the same flag, and stops after this finding.
  }

  const Failure& failure = inquiry.failure;
  const Problem problem(inquiry.test);
  Group group{.seat = incident.seat, .costly_attempts = inquiry.costly_attempts};
  if (failure.only_against_expect) {
    // Each case that the oracle and its `expect` disagree on is a matter of its own.
    finding.id = identity_hash(identity_of(jury_, incident.seat) + case_text(inquiry.test));
  } else {
    const Signature& signature = group.signatures.emplace_back(problem, failure.in_inference);
    finding.needs =
        inquiry.repeats ? signature.needs() : std::vector<std::string>{"earlier calls, or chance"};
    finding.id =
        identity_hash(fmt::format("{}\n{}\n{}\n{}", identity_of(jury_, incident.seat), finding.op,
                                  name_of(failure.kind), join(finding.needs, "\n")));
    inquiry.test.expect = problem.expectation();
    inquiry.test.execution.variant = failure.variant;
  }
  finding.kind = failure.kind;
  finding.variant = failure.variant;
  finding.setup = failure.setup;
  finding.message = failure.message;
  finding.in_inference = failure.in_inference;
  if (!inquiry.repeats)
    finding.message += "\nthe case passed when it was run again, so it is not shrunk";
  finding.mismatch = failure.mismatch;
  finding.case_line = case_line(inquiry.test);
  finding.case_json = case_text(inquiry.test);

  Case original = incident.entry.test;
  if (!original.expect) original.expect = Problem(original).expectation();
  finding.original_case_json = case_text(original);
  finding.source = source_text(incident.entry);
  finding.seed = incident.entry.seed;
  finding.index = incident.entry.index;
  group.finding = std::move(finding);
  return group;
}

bool Triage::file(Group group) {
  const auto explains = [](const Group& general, const Group& special) {
    return !special.signatures.empty() &&
           std::ranges::any_of(general.signatures, [&](const Signature& signature) {
             return signature.covers(special.signatures.front());
           });
  };
  const std::vector<Group*> others = related(group.seat, group.finding.op, group.finding.kind);
  for (Group* other : others) {
    if (other->finding.id != group.finding.id && !explains(*other, group)) continue;
    ++other->finding.count;
    if (!explains(*other, group)) {
      other->signatures.insert(other->signatures.end(), group.signatures.begin(),
                               group.signatures.end());
    }
    return false;
  }
  // An earlier finding may turn out to be a special form of this one.
  for (Group* other : others) {
    if (!other->is_adopted && explains(group, *other))
      group.finding.count += std::exchange(other->finding.count, 0);
  }
  std::erase_if(groups_,
                [](const Group& other) { return !other.is_adopted && other.finding.count == 0; });
  groups_.push_back(std::move(group));
  return true;
}

void Triage::adopt(const reports::Finding& finding) {
  for (size_t seat = 0; seat < jury_.size(); ++seat) {
    const std::string file_name = std::filesystem::path(finding.target).filename();
    if (finding.target != jury_.seat(seat).name() && file_name != identity_of(jury_, seat))
      continue;
    Group& group =
        groups_.emplace_back(Group{.finding = finding, .seat = seat, .is_adopted = true});
    group.finding.target = jury_.seat(seat).name();
    group.finding.against_oracle = jury_.seat(seat).is_oracle();
    if (finding.stands_alone != "expect")
      group.signatures.emplace_back(Problem(parse_case(finding.case_json)), finding.in_inference);
  }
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
