#include "harness/runs/campaign/campaign.h"

#include <malloc.h>

#include <algorithm>
#include <thread>

#include "harness/runs/campaign/overdue_calls.h"
#include "harness/runs/campaign/recent_cases.h"
#include "harness/runs/campaign/schedule.h"

namespace opjury::harness {
namespace {

constexpr int64_t kCasesBetweenReleases = 4096;
constexpr std::chrono::milliseconds kRecorderTick{20};

bool fails_a_target(const Outcome& outcome, const Campaign& campaign) {
  return !outcome.failures.empty() &&
         !campaign.workers.launches[outcome.failures.front().participant].is_oracle;
}

// One thread's workers, and what each of them has seen.
class Job {
 public:
  Job(const Campaign& campaign, const WorkerSetOptions& options)
      : campaign_(campaign), workers_(options), recent_(workers_.size()) {}

  void set_deadline(Deadline deadline) { workers_.set_deadline(deadline); }

  Outcome judge(int64_t number) {
    const Stopwatch watch;
    const SourcedCase entry = campaign_.entry_at(number);
    const Seconds generating = watch.elapsed();
    Outcome::Overdue overdue;
    Outcome outcome = judge_entry(
        entry, workers_, campaign_.keeps_matrix,
        [&](size_t participant, const Problem& problem) -> std::optional<Verdict> {
          // A saved history is all that the process may have seen.
          if (!entry.seed && (!entry.test.history.empty() || entry.test.execution.repeats > 1))
            workers_.at(participant).forget_calls();
          try {
            return workers_.judge_first(participant, problem);
          } catch (const OutOfTime& cut) {
            // Each run of a spread batch takes many seconds.
            if (cut.silence > overdue.silence && entry.test.execution.spread == 1 &&
                !workers_.at(participant).is_oracle())
              overdue = {source_text(entry), participant, cut.silence};
            return skipped_as(Skip::too_slow, "the run's time ran out before it answered");
          }
        });
    outcome.overdue = overdue;
    outcome.generating = generating;
    for (FailedCase& failed : outcome.failures) {
      failed.recall = [&entry_at = campaign_.entry_at,
                       recent = recent_[failed.participant]](size_t most) {
        std::vector<Case> cases;
        for (int64_t earlier : recent.last(most)) cases.push_back(entry_at(earlier).test);
        return cases;
      };
    }
    for (size_t participant = 0; participant < outcome.verdicts.size(); ++participant) {
      const std::optional<Verdict>& verdict = outcome.verdicts[participant];
      if (verdict) recent_[participant].add(number);
      if (verdict && verdict->failure && verdict->failure->kind <= Kind::timeout)
        recent_[participant] = {};
    }
    if (++judged_ % kCasesBetweenReleases == 0) release_memory();
    return outcome;
  }

 private:
  // What the rare large cases have touched would otherwise stay, and add up over a long run.
  void release_memory() {
    for (size_t participant = 0; participant < workers_.size(); ++participant)
      workers_.at(participant).arena().clear();
    malloc_trim(0);
  }

  const Campaign& campaign_;
  WorkerSet workers_;
  std::vector<RecentCases> recent_;  // by participant
  int64_t judged_ = 0;
};

void run_job(const Campaign& campaign, CaseQueue& queue, const std::atomic<bool>& cancelled,
             Schedule schedule) {
  try {
    WorkerSetOptions options = campaign.workers;
    options.worker.stop = &cancelled;
    Job job(campaign, options);
    if (!campaign.times_start_up) schedule = Schedule(campaign.time);
    // However long the workers took to start, they judge a case.
    if (campaign.times_start_up && !schedule.last_case().has_passed())
      job.set_deadline(schedule.last_call());
    while (const std::optional<int64_t> number = queue.claim()) {
      Outcome outcome = job.judge(*number);
      job.set_deadline(schedule.last_call());
      const bool is_late = schedule.last_case().has_passed();
      const bool is_last =
          campaign.fail_fast && !campaign.is_accepted && fails_a_target(outcome, campaign);
      if (is_late || is_last) queue.close();
      queue.deliver(*number, std::move(outcome));
    }
  } catch (const Interrupted&) {
    // The recorder has stopped taking outcomes.
  } catch (...) {
    queue.close(std::current_exception());
  }
}

// Stops and joins the jobs however the campaign ends.
class Jobs {
 public:
  Jobs(const Campaign& campaign, CaseQueue& queue, const Schedule& schedule) : queue_(queue) {
    for (int64_t job = 0; job < std::min<int64_t>(campaign.jobs, campaign.count - campaign.first);
         ++job) {
      threads_.emplace_back([&] { run_job(campaign, queue, cancelled_, schedule); });
    }
  }
  ~Jobs() {
    cancelled_ = true;
    queue_.close();
  }

 private:
  CaseQueue& queue_;
  std::atomic<bool> cancelled_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace

void run_campaign(const Campaign& campaign, WorkerSet& lead, reports::Report& report,
                  const Publishing& publishing) {
  const Schedule schedule(campaign.time, campaign.time_used);
  Recorder recorder(lead, report, publishing, campaign.earlier_findings, campaign.time_used);
  CaseQueue queue(campaign.first, campaign.count);
  OverdueCalls overdue(campaign, schedule, lead);
  const auto has_new_finding = [&] {
    return std::ranges::any_of(recorder.findings(), [&](const reports::Finding& finding) {
      return !finding.against_oracle && !(campaign.is_accepted && campaign.is_accepted(finding));
    });
  };
  const auto examine_all = [&](Seconds slice) {
    const Deadline end = schedule.last_call();
    while (recorder.has_backlog() && !end.has_passed() && !lead.is_stopped())
      recorder.examine_next(slice, {end, end});
  };
  // Else the clock decides which failures are shrunk, and they wait for their turn.
  const bool examines_in_order = !schedule.is_timed() || campaign.fail_fast;
  std::optional<Jobs> jobs(std::in_place, campaign, queue, schedule);
  while (!queue.is_done() && !lead.is_stopped()) {
    if (examines_in_order) examine_all(Seconds::max());
    recorder.tick();
    if (std::optional<Outcome> outcome = queue.take()) {
      overdue.review(*outcome, report);
      recorder.record(*outcome);
      if (!campaign.fail_fast || !fails_a_target(*outcome, campaign)) continue;
      // Whoever watches the report then sees what the wait is for.
      if (!campaign.is_accepted) recorder.save();
      examine_all(Seconds::max());
      if (has_new_finding()) break;
    } else if (overdue.examine_next(queue)) {
      continue;
    } else if (!examines_in_order && recorder.has_backlog() &&
               schedule.may_shrink(recorder.shrinking_time())) {
      recorder.examine_next(schedule.slice(), {schedule.next_stage(), schedule.last_call()});
    } else {
      std::this_thread::sleep_for(kRecorderTick);
    }
  }
  const bool is_done = queue.is_done();
  jobs.reset();
  examine_all(examines_in_order ? Seconds::max() : schedule.slice());
  report.complete = is_done && !lead.is_stopped();
  recorder.save();
}

}  // namespace opjury::harness
