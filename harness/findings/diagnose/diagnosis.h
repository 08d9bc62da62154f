#pragma once

#include <functional>

#include "harness/judge/verdict.h"
#include "harness/problem/problem.h"

namespace opjury::harness {

// Runs a problem. Gives its failure if that is of the kind in question, with the target's outputs.
using Probe =
    std::function<std::optional<Failure>(const Problem& problem, std::vector<Values>& outputs)>;

// What more there is to say of a shrunk case that fails with `failure`, for which it has `needs`.
reports::Diagnosis diagnose(const Case& test, const Failure& failure,
                            std::span<const std::string> needs, const Probe& probe);

// A shrunk case's needs as a phrase: "group > 1, a dilation and channels >= 17".
std::string needs_phrase(const Case& test, std::span<const std::string> needs);

// For a check: "fails at D = 1025, passes at D = 1024".
std::string nearest_passes(const Case& test, const Probe& probe);

// The narrower arithmetic that explains a valid case's wrong values, such as "tf32 inputs" or "an
// f16 accumulator". Nothing where none does.
std::string fit_precision(const Case& test, const Probe& probe);

}  // namespace opjury::harness
