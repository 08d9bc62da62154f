#include "harness/targets/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "harness/data_folder.h"
#include "harness/plugin/plugin_target.h"
#include "ops/text.h"

namespace opjury::harness {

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
            .python = python,
            .script = data_folder() / "python" / "targets" / ready->file,
            .option = lower.substr(std::min(ready->name.size() + 1, lower.size()))};
  }
  if (std::filesystem::is_regular_file(given)) {
    return lower.ends_with(".py") ? Launch{.name = given, .python = python, .script = given}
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
