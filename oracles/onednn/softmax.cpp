#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

// Everything but what it writes.
Softmax stage_softmax(Translation& translation) {
  const naive::Checker& check = translation.check;
  const Tensor& x = translation.inputs[0];
  if (translation.blocking() != Layout::given && (x.rank() < 3 || x.rank() > 5))
    throw Unsupported("oneDNN blocks the channels of 3 to 5 axes");
  // Its generated logarithm has five digits.
  translation.keep_oracle_to_reference_code();
  if (check.integer("axis") < 0)
    translation.rewritings.emplace_back("a negative axis counted from 0");
  return {.log = check.flag("log"),
          .axis = static_cast<int>(check.axis(check.integer("axis"), x.rank())),
          .x = translation.stage_input(x, translation.carrier(Effect::approximates)),
          .layout = translation.blocking()};
}

}  // namespace

void translate_softmax(Translation& translation) {
  Softmax softmax = stage_softmax(translation);
  softmax.y = translation.stage_output_like(translation.outputs[0], softmax.x);
  translation.use(softmax);
}

void translate_softmax_grad(Translation& translation) {
  Softmax softmax = stage_softmax(translation);
  softmax.y = translation.scratch_like(softmax.x);
  softmax.gradients = {translation.stage_input_like(translation.inputs[1], softmax.x),
                       translation.stage_output_like(translation.outputs[0], softmax.x)};
  translation.use(softmax);
}

}  // namespace opjury::onednn
