#pragma once

// The rules by which a target's answers become a verdict. Nothing here asks the target anything.

#include "harness/judge/guarded_tensors.h"

namespace opjury::harness {

// For one target's answers to one problem.
class VerdictRules {
 public:
  VerdictRules(const Problem& problem, const TargetInfo& info, bool is_oracle)
      : problem_(problem),
        info_(info),
        terms_(info.contract.terms_for(problem.test.op)),
        is_oracle_(is_oracle) {}

  // With `binds_strides`, later runs must keep to the strides that it gives.
  Verdict on_inference(const Reply& reply, bool binds_strides);
  // Takes the bounds of this class. Gives the reason if it promises nothing for the problem.
  std::optional<std::string> hold_to(Precision precision);
  // `tensors` are as the run left them.
  Verdict on_run(const GuardedTensors& tensors, const Reply& reply);

  // What the last run was held to.
  const Reference& reference() const { return declared_ ? *declared_ : *problem_.reference; }
  // Of the last run that had the right shapes.
  std::vector<Values> take_outputs() { return std::move(values_); }

 private:
  const Problem& problem_;
  const TargetInfo& info_;
  const Terms& terms_;
  bool is_oracle_;
  std::optional<Precision> precision_;
  std::optional<std::string> outside_precision_;
  std::optional<Reference> declared_;
  std::vector<ReturnedOutput> inferred_;
  std::vector<Values> values_;
  std::vector<Values> first_values_;
};

}  // namespace opjury::harness
