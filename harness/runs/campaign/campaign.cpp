#include "harness/runs/campaign/campaign.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "harness/runs/campaign/recent_cases.h"
#include "harness/runs/campaign/schedule.h"

namespace opjury::harness {
namespace {

// How far the jobs may run ahead of the recorder, which bounds memory while it shrinks.
constexpr int64_t kMostPending = 8192;
constexpr int64_t kCasesBetweenReleases = 4096;
constexpr std::chrono::milliseconds kRecorderTick{20};

// Hands out case numbers to the jobs, and their outcomes to the recorder in the same order.
class CaseQueue {
 public:
  CaseQueue(int64_t first, int64_t end) : next_(first), taken_(first), end_(end) {}

  std::optional<int64_t> claim() {
    std::unique_lock lock(mutex_);
    has_room_.wait(lock, [&] { return next_ >= end_ || next_ - taken_ < kMostPending; });
    return next_ < end_ ? std::optional(next_++) : std::nullopt;
  }

  void deliver(int64_t number, Outcome outcome) {
    const std::lock_guard lock(mutex_);
    pending_.emplace(number, std::move(outcome));
  }

  // The next outcome, if it has come. Throws what a job died of.
  std::optional<Outcome> take() {
    const std::lock_guard lock(mutex_);
    if (error_) std::rethrow_exception(error_);
    auto node = pending_.extract(taken_);
    if (!node) return std::nullopt;
    if (next_ - taken_++ >= kMostPending) has_room_.notify_all();
    return std::move(node.mapped());
  }

  // No more are handed out. Those in hand still count.
  void close(const std::exception_ptr& error = nullptr) {
    const std::lock_guard lock(mutex_);
    end_ = next_;
    if (!error_) error_ = error;
    has_room_.notify_all();
  }

  bool is_done() {
    const std::lock_guard lock(mutex_);
    return taken_ >= end_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::map<int64_t, Outcome> pending_;
  std::exception_ptr error_;
  int64_t next_;
  int64_t taken_;
  int64_t end_;
};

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
    std::string overdue;
    Seconds silence{0};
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
            if (cut.silence > silence && entry.test.execution.spread == 1 &&
                !workers_.at(participant).is_oracle()) {
              silence = cut.silence;
              overdue = fmt::format(
                  "{}: when the time ran out, {} had given no answer for {:.1f} s; replay the case "
                  "to see whether it hangs",
                  source_text(entry), workers_.at(participant).name(), silence.count());
            }
            return skipped_as(Skip::too_slow, "the run's time ran out before it answered");
          }
        });
    outcome.overdue = {overdue, silence};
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

// A hang that the end of the run cuts short is no finding, and must not pass for a judged run.
void note_if_overdue(Outcome& outcome, const Schedule& schedule, reports::Report& report) {
  const auto& [message, silence] = outcome.overdue;
  if (silence < Seconds(1)) return;
  if (silence > schedule.time() / 2 && outcome.failures.empty()) {
    outcome.error = message;
  } else {
    report.warnings.push_back(message);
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
    if (std::optional<Outcome> outcome = queue.take()) {
      note_if_overdue(*outcome, schedule, report);
      recorder.record(*outcome);
      if (!campaign.fail_fast || !fails_a_target(*outcome, campaign)) continue;
      // Whoever watches the report then sees what the wait is for.
      if (!campaign.is_accepted) recorder.save();
      examine_all(Seconds::max());
      if (has_new_finding()) break;
    } else if (!examines_in_order && recorder.has_backlog() &&
               schedule.may_shrink(recorder.shrinking_time())) {
      recorder.examine_next(schedule.slice(), {schedule.next_stage(), schedule.last_call()});
    } else {
      recorder.tick();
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
