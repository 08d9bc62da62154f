#include <fmt/core.h>

#include <algorithm>

#include "harness/frontends/cli/command_line.h"
#include "harness/frontends/cli/saved.h"
#include "harness/runs/bench/benchmark.h"
#include "ops/context.h"
#include "ops/cpu/pairs/unit.h"
#include "ops/text.h"
#include "reports/benchmark_table.h"

namespace opjury::harness {

namespace {

struct BenchArguments {
  std::vector<std::string> paths;
  int threads = 0;  // 0 for one a core
  double time = 0.5;
  std::string instruction_set;
  bool winograd = false;
};

std::string parse_instruction_set(const std::string& option, const std::string& text) {
  const std::vector<std::string> names = ops::instruction_sets();
  if (std::ranges::count(names, lowercase(text)) > 0) return lowercase(text);
  throw BadInput(fmt::format("{}: '{}' is not an instruction set of this CPU, which has {}", option,
                             text, join(names, ", ")));
}

// A lead over oneDNN then looks far better than it is. It is no warning, since `report --strict`
// fails on those.
void note_emulated_bf16(std::span<reports::Benchmark> benchmarks) {
  for (reports::Benchmark& benchmark : benchmarks) {
    if (benchmark.dtype == name_of(DType::bf16) && benchmark.seconds.contains("onednn") &&
        ops::cpu::available_pair_units().front().is_model) {
      benchmark.caveat =
          "This CPU lacks AVX-512 BF16, so oneDNN may emulate bf16, and those ratios do not hold "
          "on a CPU with AVX-512 BF16 or AMX.";
    }
  }
}

int bench_command(const Program& program, const JudgingArguments& judging,
                  const BenchArguments& arguments) {
  SavedCases saved = load_saved(arguments.paths, judging);
  if (refuse_if_empty(saved, join(arguments.paths, ", "))) return kCouldNotRun;
  Session session(program, judging, true);
  const std::vector<SourcedCase> entries = entries_of(std::move(saved), session);
  const BenchmarkOptions options{arguments.threads > 0 ? arguments.threads : available_cores(),
                                 Seconds(arguments.time), judging.fail_fast,
                                 arguments.instruction_set, arguments.winograd};
  run_benchmarks(entries, options, session.workers(), session.report(),
                 session.publishing(std::ssize(entries)));
  // The default targets race on whatever each of them has.
  for (reports::Participant& target : session.report().participants)
    target.is_optional = judging.targets.empty() && !judging.min_judged;
  std::string given = fmt::format("--threads {}", options.threads);
  if (!options.instruction_set.empty()) given += " --isa " + options.instruction_set;
  if (options.winograd) given += " --winograd";
  note_emulated_bf16(session.report().benchmarks);
  return session.finish(fmt::format("median times, with {}\n\n", given) +
                        reports::benchmark_table(session.report()));
}

}  // namespace

void add_bench(CLI::App& app, CommandLine& line) {
  constexpr uint64_t kMostThreads = 1024;
  CLI::App& command = add_command(
      app, "bench", "Check targets on saved cases, then time them side by side",
      "Without --target it times cpu against onednn. Cases are timed one at a time.\n"
      "In bf16, cpu takes its flush_to_zero variants where the CPU has their instructions.\n\n"
      "Example:\n  opjury bench corpus/bench/layers-cpu.jsonl --threads 1");
  const auto arguments = std::make_shared<BenchArguments>();
  BenchArguments& bench = *arguments;
  command.add_option("PATH", bench.paths, "A .json or .jsonl file, or a folder")
      ->type_name("")
      ->required();
  add_parsed(command, "--threads", "N", bench.threads, count_between(1, kMostThreads),
             "Threads for each target (default: --jobs, or one for each core)");
  add_parsed(command, "--time", "TIME", bench.time, parse_seconds,
             "How long to time each case (default: 0.5s)");
  add_parsed(command, "--isa", "NAME", bench.instruction_set, parse_instruction_set,
             "Cap every target to one instruction set, such as avx2");
  command.add_flag("--winograd", bench.winograd,
                   "Let cpu take its Winograd variant, which rounds more, where that is faster");
  add_judging_options(command, line.judging, "");
  command.callback([&line, arguments] {
    if (arguments->threads == 0) arguments->threads = line.judging.jobs;
    line.status = bench_command(line.program, line.judging, *arguments);
  });
}

}  // namespace opjury::harness
