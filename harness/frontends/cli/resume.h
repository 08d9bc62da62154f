#pragma once

// Going on from where a run stopped.

#include <CLI/App.hpp>

#include "harness/frontends/cli/commands.h"

namespace opjury::harness {

void add_resume_option(CLI::App& command, JudgingArguments& arguments);

// Once `command` is parsed: notes its options in `arguments.request`. With --resume it first reads
// the run's report into `arguments.resumed`, sets the options that were left out as the run had
// them, and refuses any that differ.
void settle_request(CLI::App& command, JudgingArguments& arguments);

// Throws BadInput unless `fresh`, which has judged nothing, will judge the cases of `resumed` on
// the same targets.
void refuse_another_run(const reports::Report& resumed, const reports::Report& fresh);

}  // namespace opjury::harness
