#pragma once

// Whether the findings of different runs are one fault, told from the findings alone.

#include <map>
#include <optional>
#include <string>

#include "harness/problem/features.h"
#include "reports/report.h"

namespace opjury::harness {

// Whether `first` has the smaller case. Between equals, the one that a run would meet first.
bool has_smaller_case(const reports::Finding& first, const reports::Finding& second);

class FindingMatcher {
 public:
  // Whether `special` has the id of `general`, or is a form of it that needs more. Shrinking can
  // end at either, depending on where it starts.
  bool explains(const reports::Finding& general, const reports::Finding& special);

  // The same, and `special` also keeps within the sizes, symptoms, variants and rate of `general`.
  bool accepts(const reports::Finding& general, const reports::Finding& special);

 private:
  const std::optional<Fingerprint>& fingerprint_of(const reports::Finding& finding);

  std::map<std::pair<std::string, std::string>, std::optional<Fingerprint>> fingerprints_;
};

}  // namespace opjury::harness
