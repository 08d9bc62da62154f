#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "reports/report.h"

namespace opjury::reports {

using Json = nlohmann::ordered_json;

// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string compact_text(const Json& json);

// Indented, with whatever fits on a line, and every list of numbers, left on one.
std::string readable_text(const Json& json);

// The same, of text that is JSON already.
std::string reformatted(const std::string& json_text);

std::string report_text(const Report& report);
std::string finding_text(const Finding& finding);
std::string known_findings_text(const KnownFindings& known);

}  // namespace opjury::reports
