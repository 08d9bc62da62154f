#include "harness/runs/campaign/recorder.h"

#include <algorithm>

#include "harness/findings/triage/causes.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

constexpr Seconds kSaveInterval{5};

// Nothing if the case now passes, or the run is stopped again.
std::optional<FailedCase> original_failure(const reports::Finding& finding, WorkerSet& workers) {
  SourcedCase entry{parse_case(finding.original_case_json), finding.source, finding.seed,
                    finding.index};
  // The report gave a generated case its `expect`, and a saved case's source has its name.
  if (entry.seed) entry.test.expect.reset();
  if (!entry.seed) entry.test.name.clear();
  try {
    const Outcome outcome =
        judge_entry(entry, workers, false, [&](size_t participant, const Problem& problem) {
          return workers.ask(participant, problem);
        });
    for (const FailedCase& failed : outcome.failures) {
      if (workers.at(failed.participant).name() == finding.target) return failed;
    }
  } catch (const Interrupted&) {
    // The finding stays as it is.
  }
  return std::nullopt;
}

}  // namespace

Outcome judge_entry(const SourcedCase& entry, WorkerSet& workers, bool keeps_matrix,
                    const std::function<std::optional<Verdict>(size_t, const Problem&)>& ask) {
  Stopwatch watch;
  std::optional<Problem> problem;
  try {
    problem.emplace(entry.test, workers.may_take(entry.test));
    if (!entry.seed) problem->refuse_unexpected_error();
  } catch (const BadInput& error) {
    return {.error = source_text(entry) + ": " + error.what()};
  } catch (const std::bad_alloc&) {
    return {.error =
                source_text(entry) + ": there is not enough memory for its inputs and reference"};
  }
  Outcome outcome{.test = {entry.test.op, problem->validity == Validity::valid, problem->elements(),
                           problem->is_weak()}};
  if (keeps_matrix) outcome.test.features = matrix_features(*problem);
  if (problem->reference) outcome.counted = counted_features_of(entry.test);
  outcome.posing = watch.lap();
  bool is_judged = false;
  for (size_t participant = 0;
       participant < workers.size() && (is_judged || !workers.at(participant).is_oracle());
       ++participant) {
    const Seconds waited = workers.at(participant).waited();
    const std::optional<Verdict>& verdict =
        outcome.verdicts.emplace_back(ask(participant, *problem));
    outcome.comparing +=
        watch.lap() - outcome.waiting.emplace_back(workers.at(participant).waited() - waited);
    is_judged = is_judged || (verdict && !verdict->unsupported);
    if (!verdict || !verdict->failure) continue;
    outcome.failures.push_back(
        {entry, participant, *verdict->failure,
         Fingerprint(*problem, verdict->failure->in_inference, verdict->failure->variant)});
  }
  return outcome;
}

Recorder::Recorder(WorkerSet& workers, reports::Report& report, Publishing publishing,
                   std::span<const reports::Finding> earlier_findings, Seconds time_used)
    : workers_(workers),
      triage_(workers),
      pairs_(workers.scope(), report.coverage),
      report_(report),
      publishing_(std::move(publishing)),
      earlier_seconds_(report.summary.seconds + time_used.count()) {
  std::vector<reports::Participant> participants = workers.participants();
  for (reports::Participant& participant : participants) {
    const auto earlier =
        std::ranges::find(report.participants, participant.name, &reports::Participant::name);
    if (earlier != report.participants.end()) participant = *earlier;
  }
  report_.participants = std::move(participants);
  for (const reports::Finding& finding : earlier_findings) {
    const std::optional<FailedCase> failed =
        is_unfinished(finding) ? original_failure(finding, workers) : std::nullopt;
    if (failed)
      backlog_.push(*failed, finding.count);
    else
      triage_.adopt(finding);
  }
  save();
}

void Recorder::record(const Outcome& outcome) {
  if (!outcome.error.empty()) return report_.errors.push_back(outcome.error);
  bool failed = false;
  bool passed = false;
  for (size_t participant = 0; participant < outcome.verdicts.size(); ++participant) {
    const std::optional<Verdict>& verdict = outcome.verdicts[participant];
    if (!verdict) continue;
    count_verdict(outcome.test, *verdict, workers_.at(participant).info().runs,
                  report_.participants[participant]);
    if (report_.participants[participant].is_oracle) continue;
    failed = failed || verdict->failure;
    passed = passed || verdict->passed();
  }
  reports::Summary& summary = report_.summary;
  ++(failed ? summary.failed : passed ? summary.passed : summary.unsupported);
  if (passed && !failed && outcome.test.is_weak) ++summary.weak;

  if (passed || failed) pairs_.count(outcome.test.op, outcome.counted);
  count_times(outcome);
  for (const FailedCase& failure : outcome.failures) backlog_.push(failure);
}

void Recorder::examine_next(Seconds slice, const Allowance& allowance) {
  const Stopwatch watch;
  const bool has_news = backlog_.examine_next(slice, allowance);
  shrinking_time_ += watch.elapsed();
  report_.stage_seconds["shrink"] += watch.elapsed().count();
  if (has_news) save();
  tick();
}

void Recorder::count_times(const Outcome& outcome) {
  report_.stage_seconds["generate"] += outcome.generating.count();
  report_.stage_seconds["naive oracle"] += outcome.posing.count();
  report_.stage_seconds["compare"] += outcome.comparing.count();
  for (size_t participant = 0; participant < outcome.waiting.size(); ++participant)
    report_.participants[participant].seconds += outcome.waiting[participant].count();
}

void Recorder::tick() {
  report_.summary.seconds = earlier_seconds_ + elapsed().count();
  if (elapsed() - last_save_ > kSaveInterval) save();
  if (publishing_.show_progress) publishing_.show_progress(report_);
}

void Recorder::save() {
  report_.summary.seconds = earlier_seconds_ + elapsed().count();
  std::vector<reports::Finding> forms = findings();
  for (reports::Finding& form : forms) {
    if (publishing_.review) publishing_.review(form);
  }
  report_.findings = by_cause(std::move(forms), publishing_.replayed_ids);
  for (reports::Finding& finding : report_.findings) {
    if (publishing_.add_commands) publishing_.add_commands(finding);
  }
  if (publishing_.folder != nullptr) publishing_.folder->save(report_);
  last_save_ = elapsed();
}

}  // namespace opjury::harness
