#include "reports/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "reports/files.h"
#include "reports/json.h"
#include "reports/read.h"

namespace opjury::reports {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFindingsFolder = "findings";

}  // namespace

fs::path finding_path(const fs::path& folder, const std::string& id) {
  return folder / kFindingsFolder / (id + ".json");
}

Folder::Folder(fs::path path, bool resumes) : path_(std::move(path)) {
  create_folder(path_);
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock_ < 0) fail_on(path_, "open the folder");
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock_);
    fail_on(path_, "share the folder with the run that is writing to it", EBUSY);
  }
  if (!resumes && holds_findings()) keep_previous_run();
  create_folder(path_ / kFindingsFolder);
  remove_leftovers();
}

Folder::~Folder() { close(lock_); }

bool Folder::holds_findings() const {
  if (fs::exists(path_ / kFindingsFolder) && !fs::is_empty(path_ / kFindingsFolder)) return true;
  try {
    return fs::exists(report_path()) && !load_findings(report_path()).empty();
  } catch (const BadInput&) {
    // What cannot be read may still matter to somebody.
    return true;
  }
}

void Folder::keep_previous_run() {
  for (int number = 1; previous_run_.empty() || fs::exists(previous_run_); ++number) {
    previous_run_ = path_ / kPreviousFolder / std::to_string(number);
  }
  create_folder(previous_run_);
  for (const char* name : {kReportFile, kFindingsFolder, kJunitFile, kMarkdownFile, kHtmlFile}) {
    if (fs::exists(path_ / name)) fs::rename(path_ / name, previous_run_ / name);
  }
}

// If this run is killed, an earlier one's green JUnit file must not speak for it.
void Folder::remove_leftovers() const {
  for (const char* name : {kJunitFile, kMarkdownFile, kHtmlFile}) fs::remove(path_ / name);
  for (const fs::path& folder : {path_, path_ / kFindingsFolder}) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.') && name.ends_with(kPartialExtension)) fs::remove(entry);
    }
  }
}

fs::path Folder::finding_path(const std::string& id) const {
  return reports::finding_path(path_, id);
}

void Folder::save(const Report& report) {
  std::map<std::string, size_t> hashes;
  for (const Finding& finding : report.findings) {
    const std::string text = finding_text(finding);
    const size_t hash = hashes[finding.id] = std::hash<std::string>()(text);
    const auto saved = saved_hashes_.find(finding.id);
    if (saved == saved_hashes_.end() || saved->second != hash)
      write_atomically(finding_path(finding.id), text);
  }
  write_atomically(report_path(), report_text(report));
  for (const auto& [id, hash] : saved_hashes_) {
    if (!hashes.contains(id)) fs::remove(finding_path(id));
  }
  saved_hashes_ = std::move(hashes);
}

}  // namespace opjury::reports
