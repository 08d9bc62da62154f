#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

// A copy needs no dtype, so an oracle carries each element as a last axis of bytes.
Tensor as_bytes(const Tensor& dense) {
  Dims shape = dense.shape();
  shape.push_back(size_of(dense.dtype()));
  return Tensor::view(DType::u8, dense.bytes(), shape);
}

void join_on_axis(Translation& translation, bool stacks) {
  const Tensor& output = translation.outputs[0];
  const naive::Checker& check = translation.check;
  const int64_t axis = check.axis(check.integer("axis"), output.rank());
  if (check.integer("axis") < 0)
    translation.rewritings.emplace_back("a negative axis counted from 0");
  const DType dtype = output.dtype();
  const bool copies_bytes = translation.form == Form::oracle && dtype != DType::f32;

  std::vector<Tensor> inputs;
  for (const Tensor& input : translation.inputs) {
    const Tensor staged = translation.stage_input(stacks ? unsqueeze(input, axis) : input, dtype);
    inputs.push_back(copies_bytes ? as_bytes(staged) : staged);
  }
  const Tensor y = translation.stage_output(output, dtype);
  translation.use(Concat{inputs, copies_bytes ? as_bytes(y) : y, axis});
}

}  // namespace

void translate_concat(Translation& translation) { join_on_axis(translation, false); }

void translate_stack(Translation& translation) {
  translation.rewritings.emplace_back("stack as concat");
  join_on_axis(translation, true);
}

}  // namespace opjury::onednn
