#include "harness/runs/nightly/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "harness/support/stable_hash.h"
#include "ops/text.h"
#include "reports/folder.h"
#include "reports/json.h"
#include "reports/read.h"
#include "reports/sum.h"

namespace opjury::harness {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> reports_in(const fs::path& folder, const fs::path& out) {
  std::set<fs::path> reports;
  std::set<fs::path> loose_files;
  for (fs::recursive_directory_iterator entry(folder); entry != end(entry); ++entry) {
    const fs::path& path = entry->path();
    const std::string name = path.filename();
    if (entry->is_directory()) {
      const bool is_history =
          name == reports::kPreviousFolder && exists(path.parent_path() / reports::kReportFile);
      if (is_history || (exists(out) && equivalent(path, out))) entry.disable_recursion_pending();
    } else if (name == reports::kReportFile) {
      reports.insert(path);
    } else if (entry.depth() == 0 && !name.starts_with('.') && lowercase(name).ends_with(".json")) {
      loose_files.insert(path);
    }
  }
  return reports.empty() ? loose_files : reports;
}

// Of all that decides which cases a run judges, and on what. A report that does not record its
// request is a run of its own.
std::string run_identity(const reports::Report& report) {
  if (!report.request) return short_hash(reports::report_text(report));
  reports::Report essence{.generator = report.generator, .suite_version = report.suite_version};
  if (essence.generator) essence.generator->around.clear();
  for (const reports::Participant& participant : report.participants) {
    if (participant.is_oracle) continue;
    essence.participants.push_back({.name = identity_of(participant.name, report.participants),
                                    .version = participant.version});
  }
  std::string text = reports::report_text(essence);
  // A generator has these in it. A conformance run has them only as options.
  for (const auto& [name, values] : report.request->options) {
    if (!report.generator && (name == "--op" || name == "--dtype")) text += join(values, ",");
  }
  return short_hash(text);
}

LoadedReport load_with_parts(const fs::path& path) {
  LoadedReport loaded{path, reports::load_report(path)};
  const reports::Report& report = loaded.report;
  loaded.parts = report.parts;
  if (loaded.parts.empty()) {
    loaded.parts.push_back({path, run_identity(report),
                            report.request ? std::optional(report.request->shard) : std::nullopt,
                            report.summary.cases(), report.complete, report.command,
                            report.hardware});
  }
  return loaded;
}

}  // namespace

LoadedReports load_reports(std::span<const std::string> paths, const fs::path& out) {
  LoadedReports loaded;
  const auto attempt = [&](const fs::path& path, const auto& action) {
    try {
      action();
    } catch (const reports::BadInput& error) {
      loaded.errors.emplace_back(error.what());
    } catch (const fs::filesystem_error& error) {
      loaded.errors.push_back(fmt::format("{}: {}", path.string(), error.code().message()));
    }
  };
  for (const std::string& path : paths) {
    attempt(path, [&] {
      const std::set<fs::path> files =
          fs::is_directory(path) ? reports_in(path, out) : std::set<fs::path>{path};
      if (files.empty()) throw reports::BadInput(path + ": the folder has no report.json");
      std::set<fs::path> merged_checks;
      std::vector<fs::path> outermost_first(files.begin(), files.end());
      std::ranges::stable_sort(outermost_first, {}, [](const fs::path& file) {
        return std::ranges::count(file, fs::path("checks"));
      });
      for (const fs::path& file : outermost_first) {
        if (merged_checks.contains(file.parent_path().parent_path())) continue;
        attempt(file, [&] {
          const std::vector<reports::Part>& parts =
              loaded.reports.emplace_back(load_with_parts(file)).parts;
          if (is_of_a_check(parts.front())) merged_checks.insert(file.parent_path() / "checks");
        });
      }
    });
  }
  return loaded;
}

bool is_of_a_check(const reports::Part& part) {
  return part.command.find(" check --host") != std::string::npos;
}

bool have_cases_in_common(const reports::Part& first, const reports::Part& second) {
  const reports::Shard one = first.shard.value_or(reports::Shard{});
  const reports::Shard other = second.shard.value_or(reports::Shard{});
  // Shard I of N takes every Nth case.
  return first.run == second.run &&
         (one.index - other.index) % std::gcd(one.count, other.count) == 0;
}

std::string part_text(const reports::Part& part) {
  if (!part.shard || part.shard->count == 1) return part.path;
  return fmt::format("shard {}/{} ({})", part.shard->index, part.shard->count, part.path);
}

std::vector<std::string> missing_shards(std::span<const reports::Part> parts) {
  constexpr size_t kMostNamed = 8;
  std::map<std::string, const reports::Part*> finest;  // by run
  for (const reports::Part& part : parts) {
    if (!part.shard) continue;
    const reports::Part*& kept = finest[part.run];
    if (kept == nullptr || kept->shard->count < part.shard->count) kept = &part;
  }
  std::vector<std::string> sentences;
  for (const auto& [run, example] : finest) {
    std::vector<std::string> names;
    reports::Part wanted = *example;
    int64_t& index = wanted.shard->index;
    const auto holds = [&](const auto& part) { return have_cases_in_common(part, wanted); };
    for (index = 1; index <= wanted.shard->count && names.size() <= kMostNamed; ++index) {
      if (std::ranges::none_of(parts, holds))
        names.push_back(fmt::format("{}/{}", index, wanted.shard->count));
    }
    if (names.empty()) continue;
    if (names.size() > kMostNamed) names.back() = "and more";
    sentences.push_back(fmt::format("the run of {} is missing shard{} {}", example->path,
                                    names.size() == 1 ? "" : "s", join(names, ", ")));
  }
  return sentences;
}

}  // namespace opjury::harness
