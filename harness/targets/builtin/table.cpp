#include "harness/targets/builtin/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "harness/support/data_folder.h"
#include "harness/targets/builtin/gpu_target.h"
#include "harness/targets/plugin/plugin_target.h"
#include "ops/text.h"

namespace opjury::harness {

TargetTable builtin_targets() {
  return {{"cpu", "opjury's shape inference and tuned CPU kernels", make_cpu_target, true},
          {kCpuApiName, "opjury's CPU kernels through the typed C++ API, and by plans",
           make_cpu_api_target},
          {"cuda", "opjury's CUDA kernels", make_cuda_target, true, nullptr, has_gpu, "cudnn"},
          {"cudnn", "cuDNN on the GPU", make_cudnn_target, false, make_cudnn_oracle, has_cudnn},
          {"naive", "the naive oracle's loops, rounded to the output dtype", make_naive_target},
          {"onednn", "oneDNN on the CPU", make_onednn_target, false, make_onednn_oracle}};
}

std::vector<TensorSpec> outputs_with_strides(const Call& call, std::span<const Dims> out) {
  const std::unique_ptr<Target> cpu = make_cpu_target();
  if (cpu->info().scope.has_op(call.op)) return cpu->infer(call, out);
  std::vector<TensorSpec> outputs = make_naive_target()->infer(call, out);
  for (TensorSpec& output : outputs) {
    if (is_known(output)) output.strides = strides_of(output);
  }
  return outputs;
}

std::span<const ReadyMadeTarget> ready_made_targets() {
  static constexpr ReadyMadeTarget kTargets[] = {
      {"torch", "torch_target.py", "PyTorch: eager kernels, and the meta device as inference"},
      {"onnxruntime", "onnxruntime_target.py", "ONNX Runtime; onnxruntime@18 sets the opset"},
      {"onnx-reference", "onnx_reference_target.py",
       "ONNX's reference evaluator and shape inference; onnx-reference@18 sets the opset"}};
  return kTargets;
}

const ReadyMadeTarget* find_ready_made(std::string_view name) {
  const auto found = std::ranges::find(
      ready_made_targets(), lowercase(name.substr(0, name.find('@'))), &ReadyMadeTarget::name);
  return found == ready_made_targets().end() ? nullptr : &*found;
}

Launch launch_for(const TargetTable& table, const std::string& given, const std::string& python) {
  const std::string lower = lowercase(given);
  if (std::ranges::count(table, lower, &TargetEntry::name) > 0) return {lower};
  if (const ReadyMadeTarget* ready = find_ready_made(given)) {
    return {.name = lower,
            .kind = PythonTarget{python, python_package() / "targets" / ready->file,
                                 lower.substr(std::min(ready->name.size() + 1, lower.size()))}};
  }
  // A check's kernel is FILE.py:NAME, or a pickle.
  const size_t colon = lower.rfind(".py:");
  if (colon != std::string::npos && std::filesystem::is_regular_file(given.substr(0, colon + 3)))
    return {.name = given, .kind = PythonTarget{python, given}};
  if (std::filesystem::is_regular_file(given)) {
    return lower.ends_with(".py") || lower.ends_with(".pkl")
               ? Launch{.name = given, .kind = PythonTarget{python, given}}
               : Launch{given};
  }
  if (given.find_first_of("/.") != std::string::npos)
    throw BadInput(fmt::format("--target: there is no file '{}'", given));
  std::vector<std::string_view> names;
  for (const TargetEntry& entry : table) names.push_back(entry.name);
  for (const ReadyMadeTarget& ready : ready_made_targets()) names.push_back(ready.name);
  throw BadInput(fmt::format("unknown target '{}'; {}", given, suggest(given, names)));
}

std::unique_ptr<Target> create_target(const TargetTable& table, const std::string& name,
                                      bool is_oracle) {
  const auto entry = std::ranges::find(table, name, &TargetEntry::name);
  if (entry == table.end()) return load_plugin(name);
  return is_oracle ? entry->create_oracle() : entry->create();
}

}  // namespace opjury::harness
