#include "harness/runs/bench/benchmark.h"

#include <algorithm>
#include <deque>
#include <thread>

#include "harness/runs/bench/peaks.h"
#include "harness/runs/bench/timed_target.h"
#include "harness/support/stopwatch.h"
#include "harness/targets/builtin/table.h"

namespace opjury::harness {
namespace {

// A slow case gets these unless that takes ten times as long as was asked for.
constexpr size_t kFewestRounds = 5;
// OpenMP's threads spin for some milliseconds after their work, and would slow the next target's.
constexpr std::chrono::milliseconds kSettling{15};

struct Contender {
  size_t participant;
  Execution execution;
  double first_call_seconds;
  std::vector<double> seconds{};
};

// Aligned buffers and, where the case leaves it open, data without patterns.
SourcedCase as_benchmark(SourcedCase entry, int threads) {
  Case& test = entry.test;
  test.execution = {.threads = threads, .guard = Guard::start};
  const bool states_values =
      test.expect && std::ranges::any_of(test.expect->outputs, [](const ExpectedOutput& output) {
        return output.data.has_value();
      });
  if (test.fill == Fill{} && !states_values) test.fill.kind = FillKind::real;
  return entry;
}

// The case's own buffers, or dense ones in the layout that follows from its inputs.
std::vector<TensorSpec> output_buffers(const Problem& problem) {
  if (problem.test.out) return problem.out_buffers;
  std::vector<TensorSpec> buffers = outputs_with_strides(problem.call);
  for (TensorSpec& buffer : buffers)
    buffer.strides = strides_in_order(*buffer.shape, axis_order(buffer.strides));
  return buffers;
}

// The targets on one case.
class Race {
 public:
  Race(const BenchmarkOptions& options, WorkerSet& workers)
      : options_(options), workers_(workers) {}

  // Enters each timed variant of a target that gives the right result.
  Verdict enter(size_t participant, TimedTarget& target, const Problem& problem) {
    if (!problem.reference)
      return skipped_as(Skip::undeclared, "only valid calls that run are timed");
    settle();
    std::vector<ReadyVariant> ready;
    Verdict verdict = target.prepare(problem, output_buffers(problem), ready);
    if (ready.empty()) return verdict;
    for (const auto& [variant, seconds] : ready)
      contenders_.push_back({participant, {.variant = variant, .setup = target.setup()}, seconds});
    if (!peaks_) peaks_.emplace(problem, options_.threads, options_.instruction_set);
    return verdict;
  }

  // A contender that fails while it is timed drops out, and its error is returned.
  std::vector<std::string> take_turns() {
    std::vector<std::string> errors;
    const Stopwatch watch;
    const auto goes_on = [&](size_t round) {
      return round == 0 || watch.elapsed() < (round < kFewestRounds ? 10 : 1) * options_.time;
    };
    for (size_t round = 0; peaks_ && !contenders_.empty() && goes_on(round); ++round) {
      for (Contender& contender : contenders_) {
        Worker& worker = workers_.at(contender.participant);
        settle();
        const Reply reply = worker.ask({.action = Action::time, .execution = contender.execution});
        contender.seconds.push_back(reply.seconds);
        if (reply.status == Status::answered) continue;
        errors.push_back(worker.name() + " failed while it was timed: " + reply.message);
        std::erase_if(contenders_, [participant = contender.participant](const Contender& other) {
          return other.participant == participant;
        });
        break;
      }
      settle();
      multiply_add_seconds_.push_back(peaks_->time_multiply_adds());
      copy_seconds_.push_back(peaks_->time_copy());
    }
    return errors;
  }

  bool has_finishers() const { return !contenders_.empty(); }

  // Each target gets its best median, and its best first call, whichever variants those are.
  reports::Benchmark result(const Case& test) const {
    reports::Benchmark benchmark{test.name.empty() ? case_line(test) : test.name, test.op};
    benchmark.family = operator_of(test).family;
    benchmark.dtype = name_of(test.dtype());
    for (const Contender& contender : contenders_) {
      const std::string& name = workers_.at(contender.participant).name();
      double& first_call =
          benchmark.first_call_seconds.emplace(name, contender.first_call_seconds).first->second;
      first_call = std::min(first_call, contender.first_call_seconds);
      const double median = median_of(contender.seconds);
      if (benchmark.seconds.contains(name) && benchmark.seconds[name] <= median) continue;
      benchmark.seconds[name] = median;
      benchmark.variants[name] = contender.execution.variant.name();
    }
    const double multiply_adds = median_of(multiply_add_seconds_);
    const double copy = median_of(copy_seconds_);
    benchmark.peak = multiply_adds > copy ? "fma" : "copy";
    benchmark.peak_seconds = std::max(multiply_adds, copy);
    return benchmark;
  }

 private:
  void settle() const {
    if (options_.threads > 1) std::this_thread::sleep_for(kSettling);
  }

  const BenchmarkOptions& options_;
  WorkerSet& workers_;
  std::vector<Contender> contenders_;
  // The peaks take their turn too, since a machine's speed drifts.
  std::optional<PeakMeter> peaks_;
  std::vector<double> multiply_add_seconds_;
  std::vector<double> copy_seconds_;
};

}  // namespace

void run_benchmarks(std::span<const SourcedCase> entries, const BenchmarkOptions& options,
                    WorkerSet& workers, reports::Report& report, const Publishing& publishing) {
  report.benchmark_threads = options.threads;
  Recorder recorder(workers, report, publishing);
  std::deque<TimedTarget> targets;
  for (size_t participant = 0; participant < workers.size(); ++participant)
    targets.emplace_back(workers.at(participant), options);
  try {
    for (const SourcedCase& entry : entries) {
      if (options.fail_fast && report.summary.failed > 0) break;
      const SourcedCase timed = as_benchmark(entry, options.threads);
      Race race(options, workers);
      const Outcome outcome =
          judge_entry(timed, workers, false, [&](size_t participant, const Problem& problem) {
            return race.enter(participant, targets[participant], problem);
          });
      for (const std::string& error : race.take_turns())
        report.errors.push_back(source_text(timed) + ": " + error);
      if (race.has_finishers()) report.benchmarks.push_back(race.result(timed.test));
      recorder.record(outcome);
      while (recorder.has_backlog() && !workers.is_stopped()) recorder.examine_next();
      recorder.tick();
      report.complete = &entry == &entries.back();
    }
  } catch (const Interrupted&) {
    // What was timed so far is saved below.
  }
  recorder.save();
}

}  // namespace opjury::harness
