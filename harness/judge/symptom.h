#pragma once

// How a failure shows, in words that stay the same from one of a fault's cases to the next.

#include "harness/targets/worker/messages.h"

namespace opjury::harness {

inline constexpr const char* kStrayAccess = "a stray access";

// Of a reply that is fatal, or a rejection.
std::string symptom_of(const Reply& reply);

// The same for where it came from. Empty where the reply does not tell one place from another.
std::string site_of(const Reply& reply);

// Of an output in which these entries are wrong.
std::string symptom_of(const ReferenceOutput& reference, const Values& expected,
                       const Values& actual, std::span<const int64_t> wrong_entries);

// Whether a fault that has shown these symptoms may also show this one.
bool is_among(std::span<const std::string> symptoms, const std::string& symptom);

bool is_size_of_errors(const std::string& symptom);
// Whether neither the wrong values nor the right ones are NaN or infinite.
inline bool is_finite_symptom(const std::string& symptom) {
  return symptom.find("NaN") == std::string::npos;
}

}  // namespace opjury::harness
