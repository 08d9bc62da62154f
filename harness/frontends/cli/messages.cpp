#include "harness/frontends/cli/messages.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <sstream>

#include "reports/terminal.h"

namespace opjury::harness {

void print_message(std::string_view message) {
  Progress::clear();
  std::istringstream lines{std::string(message)};
  const char* lead = "opjury: ";
  // Unlike fmt::print, this does not throw where the log is on the full disk that it tells of.
  for (std::string line; std::getline(lines, line); lead = "  ")
    std::fprintf(stderr, "%s%s\n", lead, reports::printable(line).c_str());
}

bool Progress::is_shown() { return isatty(STDERR_FILENO) != 0; }

void Progress::clear() {
  if (is_shown()) fmt::print(stderr, "\r\x1b[K");
}

void Progress::operator()(const reports::Report& report) {
  constexpr double kInterval = 0.2;
  const reports::Summary& summary = report.summary;
  if (summary.seconds < next_due_) return;
  next_due_ = summary.seconds + kInterval;
  const std::string cases =
      total_ ? reports::grouped(summary.cases()) + " of " + reports::counted(*total_, "case")
             : reports::counted(summary.cases(), "case");
  // With wrapping off, a narrow terminal cuts the line, and keeps no old rows.
  fmt::print(
      stderr, "\r\x1b[K\x1b[?7l{:.0f} s  {}  {}/s  {} failed  {}\x1b[?7h", summary.seconds, cases,
      reports::grouped(std::llround(static_cast<double>(summary.cases()) / summary.seconds)),
      reports::grouped(summary.failed), reports::counted(std::ssize(report.findings), "finding"));
}

}  // namespace opjury::harness
