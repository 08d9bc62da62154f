#include "harness/runs/nightly/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "harness/findings/triage/causes.h"
#include "harness/runs/nightly/finding_matcher.h"
#include "reports/sum.h"

namespace opjury::harness {
namespace {

using reports::Finding;
using reports::Part;
using reports::Report;

bool has_id(const auto& findings, const std::string& id) {
  return std::ranges::count(findings, id, &Finding::id) > 0;
}

// A fault fails the merged run if it fails any part of it.
void absorb(Finding& kept, const Finding& other) {
  kept.count += other.count;
  kept.unexamined += other.unexamined;
  reports::add_extent(kept.extent, other.extent);
  kept.against_oracle = kept.against_oracle && other.against_oracle;
  if (other.known_reason.empty() && !other.against_oracle) kept.known_reason.clear();
}

void add_findings(std::vector<Finding>& findings, std::vector<Finding> more) {
  for (Finding& finding : each_form(std::move(more))) {
    finding.in_baseline = false;
    const auto same = std::ranges::find(findings, finding.id, &Finding::id);
    if (same == findings.end()) {
      findings.push_back(std::move(finding));
      continue;
    }
    if (has_smaller_case(finding, *same)) std::swap(finding, *same);
    absorb(*same, finding);
  }
}

// One shard may have shrunk a fault further than another could.
void absorb_special_forms(std::vector<Finding>& findings) {
  FindingMatcher matcher;
  for (auto special = findings.begin(); special != findings.end();) {
    const auto general = std::ranges::find_if(findings, [&](const Finding& other) {
      return other.id != special->id && other.known_reason == special->known_reason &&
             other.target == special->target && matcher.explains(other, *special);
    });
    if (general == findings.end()) {
      ++special;
      continue;
    }
    absorb(*general, *special);
    special = findings.erase(special);
  }
}

// A known finding may fail on one machine and pass on another.
std::vector<reports::KnownFinding> fixed_everywhere(std::span<const LoadedReport> inputs) {
  std::vector<reports::KnownFinding> fixed;
  for (const LoadedReport& input : inputs) {
    for (const reports::KnownFinding& entry : input.report.no_longer_failing) {
      const auto agrees = [&](const LoadedReport& other) {
        return has_id(other.report.no_longer_failing, entry.id) ||
               find_participant(other.report.participants, entry.target) == nullptr;
      };
      if (!has_id(fixed, entry.id) && std::ranges::all_of(inputs, agrees)) fixed.push_back(entry);
    }
  }
  return fixed;
}

class Merger {
 public:
  explicit Merger(const Report& first)
      : merged_{.version = first.version,
                .compiler = first.compiler,
                .hardware = first.hardware,
                .complete = true,
                .generator = first.generator,
                .suite_version = first.suite_version} {}

  void add(const LoadedReport& input) {
    const Report& report = input.report;
    if (repeats_a_part(input)) {
      std::ranges::move(each_form(report.findings), std::back_inserter(uncounted_));
      return;
    }
    add_counts(merged_, report);
    add_findings(merged_.findings, report.findings);
    merged_.parts.insert(merged_.parts.end(), input.parts.begin(), input.parts.end());
    if (merged_.generator != report.generator) merged_.generator.reset();
    if (merged_.suite_version != report.suite_version) merged_.suite_version.reset();

    // Those of a merged report name their part already, and its warnings are worked out again.
    const bool was_merged = !report.parts.empty();
    const std::string place = was_merged ? "" : input.path.string() + ": ";
    for (const std::string& error : report.errors) merged_.errors.push_back(place + error);
    if (was_merged) return;
    for (const std::string& warning : report.warnings) merged_.warnings.push_back(place + warning);
    if (!report.complete && !report.generator)
      merged_.errors.push_back(place + "the run stopped before it had judged all its cases");
  }

  Report finish() && {
    std::erase_if(uncounted_,
                  [&](const Finding& copy) { return has_id(merged_.findings, copy.id); });
    add_findings(merged_.findings, std::move(uncounted_));
    absorb_special_forms(merged_.findings);
    std::ranges::stable_sort(merged_.findings, {}, [](const Finding& finding) {
      return std::tuple(finding.against_oracle, finding.seed, finding.index);
    });
    merged_.findings = by_cause(std::move(merged_.findings));
    std::ranges::stable_sort(merged_.parts, {}, [](const Part& part) {
      return std::pair(part.run, part.shard ? part.shard->index : 0);
    });
    note_gaps();
    return std::move(merged_);
  }

 private:
  bool repeats_a_part(const LoadedReport& input) {
    for (const Part& part : input.parts) {
      const auto earlier = std::ranges::find_if(
          merged_.parts, [&](const Part& other) { return have_cases_in_common(part, other); });
      if (earlier == merged_.parts.end()) continue;
      merged_.warnings.push_back(
          fmt::format("{} has the cases of {} again; so as not to count them twice, only its "
                      "findings were taken",
                      input.path.string(), part_text(*earlier)));
      return true;
    }
    return false;
  }

  void note_gaps() {
    std::vector<std::string> gaps = missing_shards(merged_.parts);
    for (const Part& part : merged_.parts) {
      if (!part.complete) gaps.push_back(part_text(part) + " stopped early");
    }
    merged_.complete = gaps.empty();
    merged_.warnings.insert(merged_.warnings.end(), gaps.begin(), gaps.end());
    const Part& first = merged_.parts.front();
    const Part& last = merged_.parts.back();
    // The checks of a test run differ by nature.
    if (first.run == last.run || std::ranges::all_of(merged_.parts, is_of_a_check)) return;
    merged_.warnings.push_back(
        fmt::format("{} and {} are of different runs: their seeds, options or targets differ",
                    first.path, last.path));
  }

  Report merged_;
  std::vector<Finding> uncounted_;
};

// Of two reports that overlap, the first counts: the one that got further. A merged report may be
// stale, so it comes last if the reports of all its parts are here too.
void sort_by_precedence(std::vector<LoadedReport>& inputs) {
  std::vector<Part> unmerged;
  for (const LoadedReport& input : inputs) {
    if (input.report.parts.empty()) unmerged.push_back(input.parts.front());
  }
  const auto is_here = [&](const Part& part) {
    return std::ranges::any_of(unmerged,
                               [&](const Part& own) { return have_cases_in_common(own, part); });
  };
  std::ranges::stable_sort(inputs, {}, [&](const LoadedReport& input) {
    const std::vector<Part>& parts = input.report.parts;
    const bool is_superseded = !parts.empty() && std::ranges::all_of(parts, is_here);
    return std::pair(is_superseded, -input.report.summary.cases());
  });
}

bool is_whole_run(const Report& report) {
  return report.parts.empty() && (!report.request || report.request->shard.count == 1);
}

}  // namespace

Report merge_reports(LoadedReports inputs) {
  std::vector<LoadedReport>& loaded = inputs.reports;
  sort_by_precedence(loaded);
  Report merged = loaded.at(0).report;
  if (loaded.size() > 1 || !is_whole_run(merged)) {
    Merger merger(merged);
    for (const LoadedReport& input : loaded) merger.add(input);
    merged = std::move(merger).finish();
    merged.no_longer_failing = fixed_everywhere(loaded);
  }
  merged.errors.insert(merged.errors.end(), inputs.errors.begin(), inputs.errors.end());
  return merged;
}

}  // namespace opjury::harness
