#include "harness/frontends/cli/closing.h"

#include <fmt/core.h>

#include <cstdio>

#include "harness/frontends/cli/messages.h"
#include "reports/files.h"
#include "reports/json.h"
#include "reports/render/render.h"
#include "reports/terminal.h"
#include "reports/unjudged.h"

namespace opjury::harness {
namespace {

std::string formatted(const reports::Report& report, Format format) {
  switch (format) {
    case Format::json: return reports::report_text(report);
    case Format::junit: return reports::junit_text(report);
    case Format::markdown: return reports::markdown_text(report);
    case Format::html: return reports::html_text(report);
    case Format::text: break;
  }
  return reports::closing_summary(report);
}

}  // namespace

void open_folder(std::optional<reports::Folder>& folder, const std::string& path, bool resumes) {
  if (path.empty()) return;
  folder.emplace(path, resumes);
  if (!folder->previous_run().empty())
    print_message("the last run's findings are now in " + folder->previous_run().string());
}

void save_report(const reports::Report& report, reports::Folder& folder) {
  folder.save(report);
  for (const auto& [name, format] : {std::pair(reports::kJunitFile, Format::junit),
                                     std::pair(reports::kMarkdownFile, Format::markdown),
                                     std::pair(reports::kHtmlFile, Format::html)}) {
    reports::write_atomically(folder.path() / name, formatted(report, format));
  }
}

int print_report(const reports::Report& report, const std::optional<reports::Folder>& folder,
                 Format format, const std::string& tables) {
  Progress::clear();
  std::string text = format == Format::text ? reports::summary_with_tables(report, tables)
                                            : formatted(report, format);
  if (format == Format::text && folder)
    text += fmt::format("report: {}\n", reports::printable(folder->report_path().string()));
  const bool is_printed =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  const int print_error = errno;
  for (const std::string& warning : report.warnings) print_message("warning: " + warning);
  for (const std::string& error : report.errors) print_message(error);
  const std::vector<std::string> unjudged = reports::unjudged_errors(report);
  for (const std::string& error : unjudged) print_message(error);
  if (unjudged.empty() && report.errors.empty() &&
      report.summary.passed + report.summary.failed == 0)
    print_message("no case was judged");
  if (!is_printed) reports::fail_on("standard output", "write", print_error);
  return reports::exit_status(report);
}

}  // namespace opjury::harness
