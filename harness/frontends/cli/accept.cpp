#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "harness/findings/triage/causes.h"
#include "harness/frontends/cli/command_line.h"
#include "harness/runs/nightly/known.h"
#include "harness/runs/nightly/listed.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/generate/releases.h"
#include "ops/text.h"
#include "reports/known_file.h"
#include "reports/read.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

struct AcceptArguments {
  std::vector<std::string> paths;
  std::string known;
  std::string reason;
};

// A report is refused unless it has just one, so that nothing is accepted unseen.
std::vector<reports::KnownFinding> entries_for(const std::string& path, const std::string& reason) {
  const std::vector<reports::Finding> findings = reports::load_findings(path);
  if (findings.size() != 1) {
    throw BadInput(fmt::format("{}: it holds {} findings; name each one's own file, in findings/",
                               path, findings.size()));
  }
  std::vector<reports::KnownFinding> entries;
  for (reports::Finding& form : each_form(findings)) {
    form.known_reason = reason;
    check_known_entry(form, path, {});
    entries.push_back({std::move(form)});
  }
  return entries;
}

struct SampleCase {
  Case test;
  Fingerprint fingerprint;
  bool runs;
  Validity validity;
};

// Drawing them takes up to a second, and one operator may have dozens of entries.
const std::vector<SampleCase>& sample_of(const std::string& op, bool in_inference) {
  constexpr int kCases = 2000;
  static std::map<std::pair<std::string, bool>, std::vector<SampleCase>> samples;
  std::vector<SampleCase>& sample = samples[{op, in_inference}];
  const SeededCases cases = released_generator(generator_versions().back(), {{{op}}});
  while (sample.size() < kCases) {
    const Problem problem(cases(0, sample.size()), false);
    sample.push_back(
        {problem.test, Fingerprint(problem, in_inference), problem.runs, problem.validity});
  }
  return sample;
}

// The share of an operator's generated cases in which the entry would accept a failure of its kind.
std::string coverage_text(const reports::Finding& entry) {
  const Problem own(parse_case(entry.case_json));
  if (entry.stands_alone == "expect") return "it covers this one case";
  if (!own.earlier.empty() || std::ranges::any_of(entry.needs, [](const std::string& need) {
        return need.ends_with("chance");
      }))
    return fmt::format("it covers any such failure of {} that needs {}", entry.op,
                       join(entry.needs, ", "));
  const Fingerprint needed(own, entry.in_inference);
  const reports::FaultExtent extent = entry.extent.value_or(reports::FaultExtent{});
  if (operator_named(entry.op).check) {
    std::vector<std::string> sizes;
    for (const reports::SizeRange& range : extent.sizes) {
      if (range.from > 1 || range.to)
        sizes.push_back(fmt::format("{} from {}{}", range.name, range.from,
                                    range.to ? fmt::format(" to {}", *range.to) : ""));
    }
    return fmt::format("it covers like failures of this check{}{}", sizes.empty() ? "" : " at ",
                       join(sizes, " and "));
  }
  int alike = 0;
  int covered = 0;
  for (const SampleCase& drawn : sample_of(entry.op, entry.in_inference)) {
    if (!entry.in_inference && (!drawn.runs || drawn.validity != own.validity)) continue;
    ++alike;
    covered += needed.covers(drawn.fingerprint) && may_lie_within(extent, drawn.test) ? 1 : 0;
  }
  return fmt::format("it covers about {:.1f}% of a campaign's {} cases of its sort{}{}",
                     100.0 * covered / std::max(alike, 1), entry.op,
                     extent.symptoms.empty() ? "" : ", where they fail with ",
                     join(extent.symptoms, " or "));
}

int accept_command(const AcceptArguments& arguments) {
  if (arguments.reason.find_first_not_of(" \t\r\n") == std::string::npos)
    throw BadInput("--reason: say why this failure is accepted");
  std::vector<reports::KnownFinding> entries;
  if (is_list_of_cases(arguments.known))
    throw BadInput(fmt::format("--known: {} names a list of cases; accept writes a .json file",
                               arguments.known));
  for (const std::string& path : arguments.paths)
    std::ranges::move(entries_for(path, arguments.reason), std::back_inserter(entries));
  for (const reports::KnownFinding& entry : entries) {
    const bool is_new = reports::add_known_finding(arguments.known, entry);
    fmt::print("{}\n",
               reports::printable(fmt::format(
                   "{} {} in {} on {}: {} {}", entry.id, name_of(entry.kind), entry.op,
                   entry.target, is_new ? "added to" : "has a new reason in", arguments.known)));
    fmt::print("  {}\n", reports::printable(coverage_text(entry)));
    if (entry.is_partly_shrunk)
      fmt::print(
          "  it is not fully shrunk; to cover its whole fault, replay it with --out, and accept "
          "that too\n");
  }
  return kNothingDiverged;
}

}  // namespace

void add_accept(CLI::App& app, CommandLine& line) {
  CLI::App& command = *app.add_subcommand("accept", "Add findings to a file of known findings");
  command.footer(
      "Example:\n  opjury accept opjury-out/findings/5c1f09ab.json --known known.json \\\n"
      "    --reason 'dilation is not implemented yet'");
  const auto arguments = std::make_shared<AcceptArguments>();
  command.add_option("FINDING", arguments->paths, "A finding's file")->type_name("")->required();
  command.add_option("--known", arguments->known, "The file, which is created if need be")
      ->type_name("FILE")
      ->required();
  command.add_option("--reason", arguments->reason, "Why the failure is accepted")
      ->type_name("TEXT")
      ->required();
  command.callback([&line, arguments] { line.status = accept_command(*arguments); });
}

}  // namespace opjury::harness
