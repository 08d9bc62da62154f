#pragma once

// What all three forms say, as plain text.

#include <string>
#include <string_view>
#include <vector>

#include "reports/report.h"
#include "reports/unjudged.h"

namespace opjury::reports::render {

// "Failed: 2 new findings"
std::string headline_of(const Report& report);

// Nothing failed, but there is a notice of what was not judged.
bool passes_in_part(const Report& report);

// Why the run could not do its job: bad input, nothing judged, or cases left out.
std::vector<std::string> run_errors(const Report& report);

// Only a new finding fails the run.
enum class Standing : uint8_t { is_new, known, unchanged, oracle };
Standing standing_of(const Finding& finding);
std::string_view standing_name(Standing standing);

// The new ones first, and otherwise in the report's order.
std::vector<const Finding*> findings_by_standing(const Report& report);

// Findings that this report no longer has. No group is empty.
struct Absentees {
  std::string_view title;
  bool passed = false;
  std::vector<const Finding*> findings;
};
std::vector<Absentees> absentees_of(const Report& report);

// "cpu (avx2)"
std::string culprit_text(const Finding& finding);

struct Fact {
  std::string_view label;
  std::string text;
  // Made of code or a program's output, not of words.
  bool is_code = false;
};
using Facts = std::vector<Fact>;

// No fact is empty. The replay command is not among them.
Facts finding_facts(const Finding& finding);
Facts run_facts(const Report& report);

// Labels in a column, for a fixed-width font. Each text is abridged to `most_bytes`.
std::string facts_text(const Facts& facts, size_t most_bytes);

// "400 cases in 0.4 s: 289 passed, 66 failed, 45 unsupported"
std::string counts_text(const Summary& summary);
std::string duration_text(double seconds);

// The dtypes that head a column of the matrix, in their usual order.
std::vector<std::string> matrix_dtypes(const Participant& participant);

}  // namespace opjury::reports::render
