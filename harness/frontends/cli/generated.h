#pragma once

// From a command's options to the record of a run, and from that to its cases.

#include "harness/frontends/cli/session.h"
#include "harness/sources/generate/releases.h"

namespace opjury::harness {

// What the session's targets cover of `--op` and `--dtype`.
Scope covered_scope(const GeneratorArguments& arguments, Session& session);

reports::GeneratorRun plan_generation(const GeneratorArguments& arguments, const Scope& scope);

Scope scope_of(const reports::GeneratorRun& run);

// Throws BadInput where this program lacks the run's generator, or its centres have changed.
SeededCases cases_of(const reports::GeneratorRun& run);

}  // namespace opjury::harness
