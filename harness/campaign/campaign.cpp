#include "harness/campaign/campaign.h"

#include <malloc.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "harness/campaign/trail.h"

namespace opjury::harness {
namespace {

// How far the jobs may run ahead of the ledger, which bounds memory while it shrinks.
constexpr int64_t kMostPending = 8192;
constexpr int64_t kCasesBetweenReleases = 4096;
constexpr std::chrono::milliseconds kLedgerTick{20};
constexpr Seconds kShrinkingGrace{10};

// Hands out case numbers to the jobs, and their outcomes to the ledger in the same order.
class Docket {
 public:
  Docket(int64_t first, int64_t end) : next_(first), taken_(first), end_(end) {}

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
  return !outcome.incidents.empty() &&
         !campaign.jury.seats[outcome.incidents.front().seat].is_oracle;
}

// One thread's workers, and what each of them has seen.
class Job {
 public:
  Job(const Campaign& campaign, const JuryOptions& options)
      : campaign_(campaign), jury_(options), trails_(jury_.size()) {}

  Outcome judge(int64_t number) {
    const Stopwatch watch;
    const Entry entry = campaign_.entry_at(number);
    const Seconds generating = watch.elapsed();
    Outcome outcome =
        judge_entry(entry, jury_, campaign_.keeps_matrix, [&](size_t seat, const Problem& problem) {
          // A saved history is all that the process may have seen.
          if (!entry.seed && (!entry.test.history.empty() || entry.test.execution.repeats > 1))
            jury_.seat(seat).forget_calls();
          return jury_.judge_first(seat, problem);
        });
    outcome.generating = generating;
    for (Incident& incident : outcome.incidents) {
      incident.recall = [&entry_at = campaign_.entry_at,
                         trail = trails_[incident.seat]](size_t most) {
        std::vector<Case> cases;
        for (int64_t earlier : trail.last(most)) cases.push_back(entry_at(earlier).test);
        return cases;
      };
    }
    for (size_t seat = 0; seat < outcome.verdicts.size(); ++seat) {
      const std::optional<Verdict>& verdict = outcome.verdicts[seat];
      if (verdict) trails_[seat].add(number);
      if (verdict && verdict->failure && verdict->failure->kind <= Kind::timeout)
        trails_[seat] = {};
    }
    if (++judged_ % kCasesBetweenReleases == 0) release_memory();
    return outcome;
  }

 private:
  // What the rare large cases have touched would otherwise stay, and add up over a long run.
  void release_memory() {
    for (size_t seat = 0; seat < jury_.size(); ++seat) jury_.seat(seat).arena().clear();
    malloc_trim(0);
  }

  const Campaign& campaign_;
  Jury jury_;
  std::vector<Trail> trails_;  // by seat
  int64_t judged_ = 0;
};

void run_job(const Campaign& campaign, Docket& docket, const std::atomic<bool>& cancelled,
             std::chrono::steady_clock::time_point start) {
  try {
    JuryOptions options = campaign.jury;
    options.worker.stop = &cancelled;
    Job job(campaign, options);
    while (const std::optional<int64_t> number = docket.claim()) {
      Outcome outcome = job.judge(*number);
      const bool is_late =
          campaign.time && std::chrono::steady_clock::now() - start >= *campaign.time;
      const bool is_last =
          campaign.fail_fast && !campaign.is_accepted && fails_a_target(outcome, campaign);
      if (is_late || is_last) docket.close();
      docket.deliver(*number, std::move(outcome));
    }
  } catch (const Interrupted&) {
    // The ledger has stopped taking outcomes.
  } catch (...) {
    docket.close(std::current_exception());
  }
}

// Stops and joins the jobs however the campaign ends.
class Jobs {
 public:
  Jobs(const Campaign& campaign, Docket& docket) : docket_(docket) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t job = 0; job < std::min<int64_t>(campaign.jobs, campaign.count - campaign.first);
         ++job) {
      threads_.emplace_back([&, start] { run_job(campaign, docket, cancelled_, start); });
    }
  }
  ~Jobs() {
    cancelled_ = true;
    docket_.close();
  }

 private:
  Docket& docket_;
  std::atomic<bool> cancelled_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace

void run_campaign(const Campaign& campaign, Jury& lead, reports::Report& report,
                  const Publishing& publishing) {
  const std::atomic<bool>* stop = campaign.jury.worker.stop;
  const auto is_interrupted = [&] { return stop != nullptr && *stop; };
  Ledger ledger(lead, report, publishing, campaign.earlier_findings);
  Docket docket(campaign.first, campaign.count);
  const auto has_new_finding = [&] {
    return std::ranges::any_of(ledger.findings(), [&](const reports::Finding& finding) {
      return !finding.against_oracle && !(campaign.is_accepted && campaign.is_accepted(finding));
    });
  };
  const Jobs jobs(campaign, docket);
  while (!docket.is_done() && !is_interrupted()) {
    const std::optional<Outcome> outcome = docket.take();
    if (!outcome) {
      ledger.tick();
      std::this_thread::sleep_for(kLedgerTick);
      continue;
    }
    ledger.record(*outcome);
    if (campaign.fail_fast && fails_a_target(*outcome, campaign) && has_new_finding()) break;
    // Shrinking can fall far behind the jobs. Cases that it never reaches are not counted.
    const bool is_overdue = campaign.time && ledger.elapsed() > *campaign.time + kShrinkingGrace;
    if (is_overdue && report.summary.failed > 0) break;
  }
  report.complete = docket.is_done() && !is_interrupted();
  ledger.save();
}

}  // namespace opjury::harness
