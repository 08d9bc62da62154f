#include "oracles/cudnn/cudnn.h"

#include <fmt/core.h>

#include <map>

#include "oracles/cudnn/translation.h"

namespace opjury::cudnn {
namespace {

const std::map<std::string, Translate*>& translators() {
  static const std::map<std::string, Translate*> table = {
      {"conv", translate_conv},
      {"conv_transpose", translate_conv_transpose},
      {"max_pool", translate_max_pool},
      {"avg_pool", translate_avg_pool},
      {"adaptive_avg_pool", translate_adaptive_avg_pool},
      {"activation", translate_activation},
      {"reduce_max", translate_reduce_max},
      {"reduce_min", translate_reduce_min}};
  return table;
}

}  // namespace

std::string version() {
  const size_t number = OPJURY_CUDNN_FUNCTION(cudnnGetVersion)();
  return fmt::format("cuDNN {}.{}.{}", number / 10000, number / 100 % 100, number % 100);
}

std::set<std::string> operator_names() {
  std::set<std::string> names;
  for (const auto& entry : translators()) names.insert(entry.first);
  return names;
}

Work translate(const Job& job) {
  if (job.inputs[0].size() == 0) throw Unsupported("cuDNN takes no empty tensors");
  if (!job.check.call.op.starts_with("conv") && job.variant != kPlainVariant)
    throw Unsupported("only convolutions have algorithms");
  Translation translation(job);
  Enqueue enqueue = translators().at(job.check.call.op)(translation);
  return translation.work(std::move(enqueue));
}

}  // namespace opjury::cudnn
