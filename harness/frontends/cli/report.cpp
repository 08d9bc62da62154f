
#include "harness/frontends/cli/closing.h"
#include "harness/frontends/cli/command_line.h"
#include "harness/frontends/cli/messages.h"
#include "harness/frontends/cli/replay_lines.h"
#include "harness/operators/registry.h"
#include "harness/runs/nightly/comparison.h"
#include "harness/runs/nightly/known.h"
#include "harness/runs/nightly/merge.h"
#include "ops/text.h"
#include "reports/benchmark_table.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

struct ReportArguments {
  std::vector<std::string> paths;
  std::string baseline;
  bool strict = false;
};

// The reports may have moved since they were written, as a CI job's do.
LoadedReports load_in_place(const Program& program, std::span<const std::string> paths,
                            const std::string& out) {
  LoadedReports loaded = load_reports(paths, out);
  if (loaded.reports.empty()) throw BadInput(join(loaded.errors, "\n"));
  for (LoadedReport& input : loaded.reports) {
    for (reports::Finding& finding : input.report.findings) {
      const std::filesystem::path file =
          reports::finding_path(input.path.parent_path(), finding.id);
      move_replay_lines(finding, program.words.front(), exists(file) ? file : "");
    }
  }
  return loaded;
}

std::string tables_of(const reports::Report& report) {
  return reports::matrix_table(report) +
         (report.benchmarks.empty() ? "" : reports::benchmark_table(report));
}

int report_command(const Program& program, const JudgingArguments& judging,
                   const ReportArguments& arguments) {
  reports::Report report = merge_reports(load_in_place(program, arguments.paths, judging.out));
  for (reports::Benchmark& benchmark : report.benchmarks) {
    const auto op = std::ranges::find(operators(), benchmark.op, &Operator::name);
    if (op != operators().end()) benchmark.family = op->family;
  }
  if (!report.parts.empty()) report.command = shell_line(program.words);
  if (judging.min_judged) report.min_judged = judging.min_judged;
  if (!judging.known.empty()) mark_known(judging.known, judging.limits, report);
  if (!arguments.baseline.empty()) {
    LoadedReports baseline = load_in_place(program, std::vector{arguments.baseline}, judging.out);
    if (!baseline.errors.empty()) throw BadInput(join(baseline.errors, "\n"));
    compare_with(merge_reports(std::move(baseline)), arguments.baseline, report);
  }
  if (arguments.strict) {
    if (report.parts.empty() && !report.complete)
      report.warnings.emplace_back("the run stopped early");
    report.errors.insert(report.errors.end(), report.warnings.begin(), report.warnings.end());
    report.warnings.clear();
  }
  // --resume counts a run's errors as entries, and these may not be the run's.
  if (!report.errors.empty()) report.request.reset();

  std::optional<reports::Folder> folder;
  open_folder(folder, judging.out, false);
  if (folder) {
    for (reports::Finding& finding : report.findings)
      move_replay_lines(finding, program.words.front(), folder->finding_path(finding.id));
    save_report(report, *folder);
  }
  return print_report(report, folder, judging.format, tables_of(report));
}

}  // namespace

void add_report(CLI::App& app, CommandLine& line) {
  CLI::App& command = add_command(app, "report", "Merge reports, and render or compare them",
                                  "Examples:\n  opjury report shards/ --out nightly\n"
                                  "  opjury report tonight --baseline last-night\n"
                                  "  opjury report opjury-out --format markdown");
  const auto arguments = std::make_shared<ReportArguments>();
  command.add_option("PATH", arguments->paths, "A report, or a folder with reports below it")
      ->type_name("")
      ->required();
  command
      .add_option("--out", line.judging.out,
                  "Where the merged report goes, in every form (default: no files)")
      ->type_name("DIR");
  command
      .add_option("--baseline", arguments->baseline,
                  "An earlier report or folder to compare with; only new findings then fail")
      ->type_name("PATH");
  add_reporting_options(command, line.judging);
  command.add_flag("--strict", arguments->strict,
                   "Fail with status 2 unless the reports are one whole run");
  command.callback(
      [&line, arguments] { line.status = report_command(line.program, line.judging, *arguments); });
}

}  // namespace opjury::harness
