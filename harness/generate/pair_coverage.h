#pragma once

// Which pairs of features the cases of a run have had. Many faults need two at once.

#include <bitset>
#include <map>
#include <string>

#include "harness/case/scope.h"
#include "harness/judge/problem.h"
#include "reports/report.h"

namespace opjury::harness {

// By position among the operator's traits.
using TraitSet = std::bitset<64>;

// None unless the problem is valid and runs.
TraitSet traits_of(const Problem& problem);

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
