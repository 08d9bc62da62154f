#pragma once

// The reports that are to be merged, and how they fit together.

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "reports/report.h"

namespace opjury::harness {

struct LoadedReport {
  std::filesystem::path path;
  reports::Report report;
  // Itself, or what it was merged from.
  std::vector<reports::Part> parts;
};

struct LoadedReports {
  std::vector<LoadedReport> reports;
  // One for each path that could not be read. The others are still there.
  std::vector<std::string> errors;
};

// A folder gives each report.json below it, but for those in previous/ and in `out`. With none, it
// gives its own .json files. The report of a pytest run stands for those of its checks.
LoadedReports load_reports(std::span<const std::string> paths, const std::filesystem::path& out);

bool is_of_a_check(const reports::Part& part);

// Whether they judged some of the same cases of one run.
bool have_cases_in_common(const reports::Part& first, const reports::Part& second);

// "shard 2/8 (out/2/report.json)"
std::string part_text(const reports::Part& part);

// A sentence for each run that lacks shards.
std::vector<std::string> missing_shards(std::span<const reports::Part> parts);

}  // namespace opjury::harness
