#pragma once

// Operators by name, for callers that hold a call as data. ops/ops.h has the typed form.
// Everything here throws InvalidCall for a call that breaks a rule.

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "ops/call.h"
#include "ops/context.h"
#include "ops/error.h"
#include "ops/tensor.h"

namespace opjury::ops {

std::vector<std::string_view> operator_names();

// The outputs' dtypes and shapes and, where every size is known, the strides that run() gives the
// outputs it allocates.
std::vector<TensorSpec> infer(const Call& call);

// Throws unless an operator can write to a buffer of this shape with these strides.
void check_output_strides(const Dims& shape, const Dims& strides);

// `outputs` is empty, or has one tensor for each output. A placeholder, or an owning tensor of
// another shape, is allocated; a view of another shape is an error. No output may overlap an input.
void run(std::string_view op, const Attributes& attrs, std::span<const Tensor> inputs,
         std::vector<Tensor>& outputs, const Context& context = {});

// A call prepared once and run many times. A convolution's weights and bias are read when the plan
// is made; later changes to them are not seen.
class Plan {
 public:
  // Takes `outputs` as run() does, but computes nothing.
  Plan(std::string_view op, const Attributes& attrs, std::span<const Tensor> inputs,
       std::vector<Tensor>& outputs, const Context& context = {});

  // The tensors must have the dtypes, shapes and strides that the plan was made for.
  void run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;

 private:
  std::vector<TensorSpec> inputs_;
  std::vector<TensorSpec> outputs_;
  std::function<void(std::span<const Tensor>, std::span<const Tensor>)> kernel_;
};

}  // namespace opjury::ops
