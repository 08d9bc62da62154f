#pragma once

// Which pairs of features the cases of a run have had. Many faults need two at once.

#include <bitset>
#include <map>
#include <string>

#include "harness/problem/scope.h"
#include "reports/report.h"

namespace opjury::harness {

// By position among the operator's features.
using FeatureBits = std::bitset<128>;

// Of a valid call with known sizes.
FeatureBits counted_features_of(const Case& test);

// Counts cases into a report's coverage. It leaves out the features that `scope` rules out.
class PairCounter {
 public:
  PairCounter(Scope scope, std::map<std::string, reports::FeaturePairs>& coverage)
      : scope_(std::move(scope)), coverage_(coverage) {}

  void count(const std::string& op, const FeatureBits& features);

 private:
  const Dims& rows_of(const std::string& op);

  Scope scope_;
  std::map<std::string, reports::FeaturePairs>& coverage_;
  std::map<std::string, Dims> rows_;  // by operator, then feature: its row in the table, or -1
};

}  // namespace opjury::harness
