#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "reports/report.h"

namespace opjury::reports {

inline constexpr const char* kReportFile = "report.json";
inline constexpr const char* kJunitFile = "junit.xml";
inline constexpr const char* kMarkdownFile = "summary.md";
inline constexpr const char* kHtmlFile = "report.html";
inline constexpr const char* kPreviousFolder = "previous";

std::filesystem::path finding_path(const std::filesystem::path& folder, const std::string& id);

// The folder that a run writes: report.json, findings/<id>.json, and the report's other forms.
// Every file appears whole or not at all. Failures are thrown as std::system_error.
class Folder {
 public:
  // Locks the folder against other runs. An earlier run that has findings moves to previous/<n>/,
  // unless this one `resumes` it.
  explicit Folder(std::filesystem::path path, bool resumes = false);
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path report_path() const { return path_ / kReportFile; }
  std::filesystem::path finding_path(const std::string& id) const;
  // Where an earlier run's findings went; empty if there were none.
  const std::filesystem::path& previous_run() const { return previous_run_; }

  // Also removes the files of findings that have since been merged into others.
  void save(const Report& report);

 private:
  bool holds_findings() const;
  void keep_previous_run();
  void remove_leftovers() const;

  std::filesystem::path path_;
  std::filesystem::path previous_run_;
  int lock_ = -1;
  std::map<std::string, size_t> saved_hashes_;  // of each finding's text, by its id
};

}  // namespace opjury::reports
