#pragma once

// How a command that has a report ends.

#include <optional>
#include <string>

#include "harness/frontends/cli/commands.h"
#include "reports/folder.h"

namespace opjury::harness {

// Says where an earlier run's findings went.
void open_folder(std::optional<reports::Folder>& folder, const std::string& path, bool resumes);

// In every form.
void save_report(const reports::Report& report, reports::Folder& folder);

// Prints the report, as text after `tables`, and then what went wrong. Gives the exit status.
int print_report(const reports::Report& report, const std::optional<reports::Folder>& folder,
                 Format format, const std::string& tables);

}  // namespace opjury::harness
