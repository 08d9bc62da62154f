#pragma once

#include <functional>

#include "harness/judge/judge.h"

namespace opjury::harness {

// Runs a problem. Gives its failure if that is of the kind in question.
using Probe =
    std::function<std::optional<Failure>(const Problem& problem, const JudgeOptions& asked)>;

// What more there is to say of a shrunk case that fails with `failure`, for which it has `needs`.
// Those are not given for a case that is only partly shrunk.
reports::Diagnosis diagnose(const Case& test, const Failure& failure,
                            std::optional<std::span<const std::string>> needs, const Probe& probe);

// A shrunk case's needs as a phrase: "group > 1, a dilation and channels >= 17".
std::string needs_phrase(const Case& test, std::span<const std::string> needs);

// For a check: "fails at D = 1025, passes at D = 1024".
std::string nearest_passes(const Case& test, const Probe& probe);

// Which poison a wrong result depends on: "past the end of input 0". Nothing where none.
std::string poison_source(const Case& test, const Probe& probe);

// The narrower arithmetic that explains a valid case's wrong values, such as "tf32 inputs" or "an
// f16 accumulator". Nothing where none does.
std::string fit_precision(const Case& test, const Probe& probe);

}  // namespace opjury::harness
