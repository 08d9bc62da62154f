#pragma once

// Saved cases, as the judging commands take them.

#include "harness/frontends/cli/session.h"
#include "harness/sources/files/case_files.h"

namespace opjury::harness {

SavedCases load_saved(std::span<const std::string> paths, const JudgingArguments& judging);

// With nothing to judge, a summary of zeros would only bury the errors, so this prints them.
bool refuse_if_empty(const SavedCases& saved, const std::string& place);

// The errors go into the session's report.
std::vector<SourcedCase> entries_of(SavedCases saved, Session& session);

}  // namespace opjury::harness
