#include "harness/runs/nightly/known.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/findings/triage/causes.h"
#include "harness/runs/nightly/finding_matcher.h"
#include "harness/runs/nightly/listed.h"
#include "harness/sources/files/case_json.h"
#include "harness/support/stable_hash.h"
#include "reports/read.h"
#include "reports/sum.h"

namespace opjury::harness {
namespace {

constexpr int kKnownAttempts = 3;

// Every run replays an accepted hang, whose case is small.
Seconds timeout_for(Kind kind, const Worker& worker) {
  return kind == Kind::timeout ? std::min(worker.timeout(), Seconds(1)) : worker.timeout();
}

// A few passes do not prove these fixed.
bool fails_by_chance(const reports::Finding& finding) {
  return finding.kind == Kind::nondeterministic ||
         std::ranges::any_of(finding.needs, [](const std::string& need) {
           return need.ends_with("chance") || need == "repeated calls";
         });
}

// The first that fails, or else the last.
Verdict verdict_on(WorkerSet& workers, size_t participant, const Problem& problem,
                   const JudgeOptions& options) {
  Verdict verdict;
  for (int attempt = 0; attempt < kKnownAttempts && !verdict.failure; ++attempt)
    verdict = workers.ask(participant, problem, options).value_or(Verdict{});
  return verdict;
}

// A finding that was saved without a rate repeats its call at least 16 times as often as it took.
void assume_rate(reports::Finding& entry, const Case& test) {
  constexpr double kMostFailures = 64;
  if (test.execution.repeats == 1 || (entry.extent && entry.extent->rate)) return;
  if (!entry.extent) entry.extent.emplace();
  entry.extent->rate = std::min(1.0, kMostFailures / static_cast<double>(test.execution.repeats));
}

// For an entry whose case still fails: whether it does so in the same way, and as seldom. It gives
// the entry an extent if it has none.
bool keeps_its_extent(reports::Finding& entry, const FaultProbe& probe, const Case& test,
                      const Failure& failure, std::vector<Case>& strays) {
  if (failure.only_against_expect) return true;
  if (!entry.extent && entry.is_partly_shrunk) entry.extent = unshrunk_extent(probe, test, failure);
  if (!entry.extent) entry.extent = infer_extent(probe, test, failure, strays);
  assume_rate(entry, test);
  const FaultExtent& extent = *entry.extent;
  if (extent.rate && is_far_above(probe.rate_of(test).value_or(0), *extent.rate)) return false;
  if (!lies_within(extent, test, probe, test, failure)) return false;
  std::ranges::move(retry_passes(extent, probe, test), std::back_inserter(strays));
  return true;
}

std::string known_place(const std::string& path, const reports::Finding& entry) {
  return fmt::format("{}, finding {}", path, entry.id);
}

std::vector<reports::KnownFinding> load_known(const std::string& path, const Limits& limits) {
  std::vector<reports::KnownFinding> entries = reports::load_known_findings(path).entries;
  for (const reports::KnownFinding& entry : entries) check_known_entry(entry, path, limits);
  return entries;
}

void review_file(const std::string& path, const Limits& limits, WorkerSet& workers,
                 KnownReview& review) {
  const std::vector<reports::Participant> participants = workers.participants();
  for (reports::KnownFinding& entry : load_known(path, limits)) {
    const reports::Participant* participant = reports::find_participant(participants, entry.target);
    if (participant == nullptr || !review.reason_for(entry).empty()) continue;
    const Problem problem(parse_case(entry.case_json));
    // An oracle is asked only about valid calls that run.
    if (participant->is_oracle && !problem.reference) continue;
    const size_t index = participant - participants.data();
    // One kernel may be in many checks.
    if (operator_named(entry.op).check && !workers.at(index).info().scope.has_op(entry.op))
      continue;
    const TimeoutScope timeout(workers.at(index), timeout_for(entry.kind, workers.at(index)));
    JudgeOptions options;
    Verdict verdict = verdict_on(workers, index, problem, options);
    // That is another entry's fault, or else a new one. Either would hide this entry's.
    if (verdict.failure && verdict.failure->in_inference && !entry.in_inference) {
      review.changed.push_back({problem.test, known_place(path, entry)});
      options.skips_inference = true;
      verdict = verdict_on(workers, index, problem, options);
    }
    const std::optional<Failure>& failure = verdict.failure;
    std::vector<Case> strays;
    const bool is_unjudged = !failure && !verdict.passed();
    const bool is_unchanged = failure && family_of(failure->kind) == family_of(entry.kind) &&
                              failure->in_inference == entry.in_inference &&
                              keeps_its_extent(entry, FaultProbe(workers, index, *failure, options),
                                               problem.test, *failure, strays);
    for (Case& stray : strays)
      review.changed.push_back({std::move(stray), "near " + known_place(path, entry)});
    if (!failure) assume_rate(entry, problem.test);
    entry.target = participant->name;
    entry.case_line = call_text(problem.test);
    if (!is_unchanged && !is_unjudged) review.no_longer_failing.push_back(entry);
    if (!is_unchanged && failure && !options.skips_inference)
      review.changed.push_back({problem.test, known_place(path, entry)});
    if (!is_unchanged && !is_unjudged && (failure || !fails_by_chance(entry))) continue;
    entry.count = 0;
    entry.against_oracle = participant->is_oracle;
    entry.original_case_json = entry.case_json;
    if (failure) {
      entry.message = failure->message;
      entry.mismatch = failure->mismatch;
      entry.variant = failure->variant.name();
      entry.site = failure->site;
    }
    review.accepted.push_back(std::move(entry));
  }
}

// A list spans a library's versions, so a case that passes is of no interest.
void review_list(const std::string& path, const Limits& limits, WorkerSet& workers,
                 KnownReview& review) {
  for (const ListedFault& fault : load_listed(path, limits)) {
    for (size_t index = 0; index < workers.size(); ++index) {
      Worker& worker = workers.at(index);
      if (!fault.may_be_in(worker.name()) || why_not_declared(worker.info(), fault.test)) continue;
      const Problem problem(fault.test);
      const TimeoutScope timeout(worker, timeout_for(fault.kind.value_or(Kind::crash), worker));
      // It may fail in inference and in several implementations, each of which hides the next.
      for (JudgeOptions options;;) {
        const std::optional<Failure> failure =
            workers.ask(index, problem, options).value_or(Verdict{}).failure;
        if (!failure) break;
        if (family_of(fault.kind.value_or(failure->kind)) == family_of(failure->kind)) {
          reports::Finding entry = finding_for(workers, index, problem, *failure, options);
          entry.id =
              short_hash(entry.id + fault.name + entry.variant + (entry.in_inference ? "?" : ""));
          entry.known_reason = fault.name;
          entry.count = 0;
          if (review.reason_for(entry).empty()) review.accepted.push_back(std::move(entry));
        }
        if (!options.leave_out(*failure)) break;
      }
    }
  }
}

}  // namespace

void check_known_entry(const reports::Finding& entry, const std::string& path,
                       const Limits& limits) {
  try {
    const Case test = parse_case(entry.case_json);
    check_limits(test, limits);
    if (test.op != entry.op)
      throw BadInput(fmt::format("op: it is {}, but the finding's is '{}'", test.op, entry.op));
    Problem(test).refuse_unexpected_error();
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("{}: case: {}", known_place(path, entry), error.what()));
  }
}

std::string KnownReview::reason_for(const reports::Finding& finding) const {
  const auto entry = std::ranges::find(accepted, finding.id, &reports::Finding::id);
  return entry == accepted.end() ? "" : entry->known_reason;
}

KnownReview review_known(std::span<const std::string> paths, const Limits& limits,
                         WorkerSet& workers) {
  KnownReview review;
  for (const std::string& path : paths)
    (is_list_of_cases(path) ? review_list : review_file)(path, limits, workers, review);
  return review;
}

void mark_known(std::span<const std::string> paths, const Limits& limits, reports::Report& report) {
  std::vector<reports::KnownFinding> entries;
  std::vector<ListedFault> listed;
  for (const std::string& path : paths) {
    if (is_list_of_cases(path)) {
      std::ranges::move(load_listed(path, limits), std::back_inserter(listed));
    } else {
      std::ranges::move(load_known(path, limits), std::back_inserter(entries));
    }
  }
  const auto has = [](const auto& list, const reports::Finding& finding) {
    return std::ranges::count(list, finding.id, &reports::Finding::id) > 0;
  };
  std::erase_if(report.no_longer_failing, [&](const auto& fixed) { return !has(entries, fixed); });
  std::erase_if(entries, [&](const auto& entry) { return has(report.no_longer_failing, entry); });
  FindingMatcher matcher;
  std::vector<reports::Finding> forms = each_form(std::move(report.findings));
  for (reports::Finding& finding : forms) {
    const auto entry = std::ranges::find_if(
        entries, [&](const reports::Finding& known) { return matcher.accepts(known, finding); });
    finding.known_reason =
        entry == entries.end() ? listed_name(listed, finding) : entry->known_reason;
  }
  report.findings = by_cause(std::move(forms));
}

}  // namespace opjury::harness
