#include "harness/bench/benchmark.h"

#include <algorithm>
#include <thread>

#include "ops/run.h"

namespace opjury::harness {
namespace {

constexpr size_t kFewestRounds = 5;
// OpenMP's threads spin for some milliseconds after their work, and would slow the next target's.
constexpr std::chrono::milliseconds kSettling{15};

struct Contender {
  size_t seat;
  std::string variant;
  std::vector<double> seconds{};
};

// Aligned buffers and, where the case leaves it open, data without patterns.
Entry as_benchmark(Entry entry, int threads) {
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
  std::vector<TensorSpec> buffers = ops::infer(problem.call);
  for (TensorSpec& buffer : buffers)
    buffer.strides = strides_in_order(*buffer.shape, axis_order(buffer.strides));
  return buffers;
}

// A contender that fails while it is timed drops out, and its error is returned.
std::vector<std::string> take_turns(Jury& jury, std::vector<Contender>& contenders, Seconds time) {
  std::vector<std::string> errors;
  const auto start = std::chrono::steady_clock::now();
  for (size_t round = 0; !contenders.empty() &&
                         (round < kFewestRounds || std::chrono::steady_clock::now() - start < time);
       ++round) {
    for (Contender& contender : contenders) {
      Worker& worker = jury.seat(contender.seat);
      std::this_thread::sleep_for(kSettling);
      const Reply reply = worker.ask({.action = Action::time, .execution = {contender.variant}});
      contender.seconds.push_back(reply.seconds);
      if (reply.status == Status::answered) continue;
      errors.push_back(worker.name() + " failed while it was timed: " + reply.message);
      std::erase_if(contenders,
                    [seat = contender.seat](const Contender& other) { return other.seat == seat; });
      break;
    }
  }
  return errors;
}

reports::Benchmark fastest_medians(const Case& test, Jury& jury,
                                   std::vector<Contender>& contenders) {
  reports::Benchmark benchmark{test.name.empty() ? case_line(test) : test.name, test.op};
  for (auto& [seat, variant, seconds] : contenders) {
    std::ranges::sort(seconds);
    const double median = seconds[seconds.size() / 2];
    const std::string& name = jury.seat(seat).name();
    if (benchmark.seconds.contains(name) && benchmark.seconds[name] <= median) continue;
    benchmark.seconds[name] = median;
    benchmark.variants[name] = variant;
  }
  return benchmark;
}

void run_benchmark(const Entry& entry, const BenchmarkOptions& options, Jury& jury,
                   reports::Report& report, Ledger& ledger) {
  std::vector<Contender> contenders;
  const Outcome outcome = judge_entry(entry, jury, false, [&](size_t seat, const Problem& problem) {
    if (!problem.reference) return Verdict{.unsupported = "only valid calls that run are timed"};
    std::vector<ReadyVariant> ready;
    Verdict verdict = judge_for_timing(jury.seat(seat), problem, output_buffers(problem), ready);
    for (size_t i = 0; verdict.passed() && i < ready.size(); ++i)
      contenders.push_back({seat, ready[i].name});
    return verdict;
  });
  for (const std::string& error : take_turns(jury, contenders, options.time)) {
    report.errors.push_back(source_text(entry) + ": " + error);
  }
  if (!contenders.empty())
    report.benchmarks.push_back(fastest_medians(entry.test, jury, contenders));
  ledger.record(outcome);
}

}  // namespace

void run_benchmarks(std::span<const Entry> entries, const BenchmarkOptions& options, Jury& jury,
                    reports::Report& report, const Publishing& publishing) {
  report.benchmark_threads = options.threads;
  Ledger ledger(jury, report, publishing);
  try {
    for (const Entry& entry : entries) {
      if (options.fail_fast && report.summary.failed > 0) break;
      run_benchmark(as_benchmark(entry, options.threads), options, jury, report, ledger);
      ledger.tick();
      report.complete = &entry == &entries.back();
    }
  } catch (const Interrupted&) {
    // What was timed so far is saved below.
  }
  ledger.save();
}

}  // namespace opjury::harness
