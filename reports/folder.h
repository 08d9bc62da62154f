#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "reports/report.h"

namespace opjury::reports {

// The folder that a run writes: report.json, and findings/<id>.json. Every file appears whole or
// not at all. Failures are thrown as std::system_error.
class Folder {
 public:
  // Locks the folder against other runs. An earlier run's findings move to previous/<n>/.
  explicit Folder(std::filesystem::path path);
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  std::filesystem::path report_path() const { return path_ / "report.json"; }
  std::filesystem::path finding_path(const std::string& id) const;
  // Where an earlier run's findings went; empty if there were none.
  const std::filesystem::path& previous_run() const { return previous_run_; }

  // Also removes the files of findings that have since been merged into others.
  void save(const Report& report);

 private:
  void keep_previous_run();

  std::filesystem::path path_;
  std::filesystem::path previous_run_;
  int lock_ = -1;
  std::map<std::string, int64_t> saved_counts_;  // by finding id
};

}  // namespace opjury::reports
