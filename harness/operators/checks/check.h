#pragma once

// A reference in Python with its declared inputs, as the harness sees it. Its cases hold their
// sizes as attributes, from which the tensors' shapes follow.

#include "harness/operators/checks/domain.h"
#include "harness/operators/checks/recordings.h"
#include "harness/operators/operator.h"

namespace opjury::harness {

class Check {
 public:
  using Filler = std::vector<Values> (*)(const Case& test, bool is_valid);

  // `fill` gives a case's values, on which its outputs' shapes may depend.
  Check(CheckDefinition declared, CheckSearch tried, std::unique_ptr<LiveReference> reference,
        Filler fill);

  // Gives a case the declared tensors that its sizes and dtype call for, as like its present ones
  // as they can be. False where the sizes are not allowed.
  bool fit_tensors(Case& test);
  // The same, and then the drawn gradients. Throws InvalidCall where the call has no program.
  bool settle(Case& test);

  // Of a case with fitted tensors. Throws InvalidCall where the reference fails.
  bool is_within(const Case& test, double most_work);

  // These two throw InvalidCall for a call that is not as declared, or has no program.
  Recordings::Shared recording_of(const Call& call);
  Recordings::Shared recording_of(const Call& call, std::span<const Values> inputs);
  // Takes the program of a saved case, unless the reference itself is at hand.
  void keep(const Call& call, const Recordings::Sample& inputs, Recording recording);
  // Throws InvalidValues.
  Reference compute(const Call& call, std::span<const Values> inputs);

  Domain domain_of(const Attributes& sizes, size_t input, DType dtype) const;
  // "output 0", "the contents of x" or "the gradient of w"
  std::string output_name(size_t output, size_t outputs) const;
  // The outputs on which a kernel of zeros would have passed every case so far, by their bounds.
  std::vector<std::string> vague_outputs();

  const CheckDefinition definition;
  const CheckSearch search;
  const std::vector<std::string> size_names = definition.size_names();

 private:
  std::optional<std::vector<Dims>> declared_shapes(const Attributes& attrs, DType dtype);
  void check_declared(const Call& call);
  Call declared_part(const Call& call) const;
  Recordings::Sample sample_for(const Call& declared) const;

  Filler fill_;
  Recordings recordings_;
  std::mutex mutex_;
  std::map<std::string, Insight> best_insights_;
};

// Registers the operator that stands for it. Throws BadInput where its name is taken.
const Operator& add_check(const std::shared_ptr<Check>& check);

}  // namespace opjury::harness
