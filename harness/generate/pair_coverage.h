#pragma once

// Which pairs of features the cases of a run have had. Many faults need two at once.

#include <bitset>
#include <map>
#include <string>

#include "harness/case/scope.h"
#include "reports/report.h"

namespace opjury::harness {

// By position among the operator's traits.
using TraitSet = std::bitset<64>;

// Of a valid call with known sizes.
TraitSet traits_of(const Case& test);

// Counts cases into a report's coverage. It leaves out the traits that `scope` rules out.
class PairCounter {
 public:
  PairCounter(Scope scope, std::map<std::string, reports::FeaturePairs>& coverage)
      : scope_(std::move(scope)), coverage_(coverage) {}

  void count(const std::string& op, const TraitSet& traits);

 private:
  const Dims& rows_of(const std::string& op);

  Scope scope_;
  std::map<std::string, reports::FeaturePairs>& coverage_;
  std::map<std::string, Dims> rows_;  // by operator, then trait: its row in the table, or -1
};

}  // namespace opjury::harness
