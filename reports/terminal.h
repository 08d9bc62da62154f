#pragma once

// A report as text for a terminal.

#include <string>
#include <string_view>

#include "reports/report.h"

namespace opjury::reports {

// `text` with its control characters spelled out, so that it cannot drive a terminal.
std::string printable(std::string_view text);

// "1,234,567"
std::string grouped(int64_t number);

// "1 case", "2 cases"
std::string counted(int64_t count, std::string_view noun);

std::string mismatch_text(const Mismatch& mismatch);
// These are empty where there is nothing to say.
std::string poison_text(const Diagnosis& diagnosis);
std::string declaration_text(const Diagnosis& diagnosis);
std::string other_forms_text(const Finding& finding);
std::string notes_text(const Finding& finding);

// All that the summary says of a new finding.
std::string finding_block(const Finding& finding);
std::string tally_text(const Tally& tally);
// Labels and texts for its exceptions, rewritten calls and unjudged elements, where it has any.
std::vector<std::pair<std::string, std::string>> answer_details(const Participant& participant);

// What was left unjudged, the findings, and then the counts.
std::string closing_summary(const Report& report);
// The same, with `tables` before the findings.
std::string summary_with_tables(const Report& report, const std::string& tables);

// Each target's conformance: operator by dtype, then each operator's features.
std::string matrix_table(const Report& report);

}  // namespace opjury::reports
