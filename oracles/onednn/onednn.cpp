#include "oracles/onednn/onednn.h"

#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

constexpr std::pair<std::string_view, void (*)(Translation&)> kTranslations[] = {
    {"conv", translate_conv},
    {"conv_transpose", translate_conv_transpose},
    {"max_pool", translate_max_pool},
    {"avg_pool", translate_avg_pool},
    {"concat", translate_concat},
    {"stack", translate_stack},
    {"gemm", translate_gemm},
    {"dot", translate_dot},
    {"activation", translate_activation},
    {"abs", translate_abs},
    {"reduce_max", translate_reduce_max},
    {"reduce_min", translate_reduce_min},
};

}  // namespace

std::vector<std::string_view> operator_names() {
  std::vector<std::string_view> names;
  for (const auto& entry : kTranslations) names.push_back(entry.first);
  return names;
}

void translate(Translation& translation) {
  for (const auto& [name, translate_op] : kTranslations) {
    if (name == translation.call.op) return translate_op(translation);
  }
  throw Unsupported("oneDNN has no primitive for " + translation.call.op);
}

std::function<void()> prepare(const Call& call, std::span<const Tensor> inputs,
                              std::span<Tensor> outputs, Mode mode) {
  // oneDNN's rule for an empty output is to do nothing, whatever the dtype.
  if (mode == Mode::oracle && outputs[0].size() == 0) return [] {};
  Translation translation(call, inputs, outputs, mode);
  translate(translation);
  return translation.finish();
}

}  // namespace opjury::onednn
