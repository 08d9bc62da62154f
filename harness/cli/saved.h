#pragma once

// Saved cases, as the judging commands take them.

#include "harness/case/case_files.h"
#include "harness/cli/session.h"

namespace opjury::harness {

SavedCases load_saved(std::span<const std::string> paths, const JudgingArguments& judging);

// With nothing to judge, a summary of zeros would only bury the errors, so this prints them.
bool refuse_if_empty(const SavedCases& saved, const std::string& place);

// The errors go into the session's report.
std::vector<Entry> entries_of(SavedCases saved, Session& session);

}  // namespace opjury::harness
