#pragma once

// Reports and findings from their JSON. Fields that a later release added are passed over. Errors
// are thrown as BadInput, with the file, the field and the cause.

#include <filesystem>

#include "reports/json_field.h"
#include "reports/report.h"

namespace opjury::reports {

Report load_report(const std::filesystem::path& path);
KnownFindings load_known_findings(const std::filesystem::path& path);
// Of a finding's own file, a report, or a file of known findings.
std::vector<Finding> load_findings(const std::filesystem::path& path);

// Its errors name only the field.
Finding read_finding(const Field& field);
// Of a report or a finding: fails where its format is newer than this release's.
void check_format(const Field& root);

}  // namespace opjury::reports
