#pragma once

// Precision classes: what a target may declare to be held to other bounds than the strict ones.

#include <optional>
#include <string>

#include "harness/problem/problem.h"

namespace opjury::harness {

// Why a class promises nothing for this problem's values, if it does not.
std::optional<std::string> outside_precision(const Problem& problem, Precision precision);

// The problem's reference with the bounds of this class and these terms; nothing where they are the
// strict ones.
std::optional<Reference> declared_reference(const Problem& problem, Precision precision,
                                            const Terms& terms = {});

}  // namespace opjury::harness
