#include "reports/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "reports/json.h"

namespace opjury::reports {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_on(const fs::path& path, const char* action, int error = errno) {
  throw std::system_error(error, std::generic_category(), path.string() + ": cannot " + action);
}

void write_atomically(const fs::path& path, const std::string& text) {
  const fs::path partial = fs::path(path) += ".partial";
  std::FILE* file = std::fopen(partial.c_str(), "we");
  if (file == nullptr) fail_on(path, "write");
  const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                       std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  const int error = errno;
  std::fclose(file);
  if (!written) {
    fs::remove(partial);
    fail_on(path, "write", error);
  }
  fs::rename(partial, path);
}

}  // namespace

Folder::Folder(fs::path path) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_, error);
  if (error) fail_on(path_, "create the folder", error.value());
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0) fail_on(path_, "open the folder");
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    fail_on(path_, "share the folder with the run that is writing to it", EBUSY);
  }
  keep_previous_run();
  fs::create_directory(path_ / "findings");
}

Folder::~Folder() { close(lock_); }

void Folder::keep_previous_run() {
  if (!fs::exists(path_ / "findings") || fs::is_empty(path_ / "findings")) return;
  for (int number = 1; previous_run_.empty() || fs::exists(previous_run_); ++number) {
    previous_run_ = path_ / "previous" / std::to_string(number);
  }
  fs::create_directories(previous_run_);
  fs::rename(path_ / "findings", previous_run_ / "findings");
  if (fs::exists(report_path())) fs::rename(report_path(), previous_run_ / "report.json");
}

fs::path Folder::finding_path(const std::string& id) const {
  return path_ / "findings" / (id + ".json");
}

void Folder::save(const Report& report) {
  std::map<std::string, int64_t> counts;
  for (const Finding& finding : report.findings) {
    counts[finding.id] = finding.count;
    const auto saved = saved_counts_.find(finding.id);
    if (saved == saved_counts_.end() || saved->second != finding.count) {
      write_atomically(finding_path(finding.id), finding_text(finding));
    }
  }
  write_atomically(report_path(), report_text(report));
  for (const auto& [id, count] : saved_counts_) {
    if (!counts.contains(id)) fs::remove(finding_path(id));
  }
  saved_counts_ = std::move(counts);
}

}  // namespace opjury::reports
