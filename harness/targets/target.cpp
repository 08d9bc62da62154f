#include "harness/targets/target.h"

#include "ops/text.h"

namespace opjury::harness {

std::vector<TensorSpec> Target::infer(const Call&, std::span<const Dims>) {
  throw Unsupported("it has no shape inference");
}

std::function<void()> Target::prepare(const Invocation& invocation, std::vector<Tensor>& outputs) {
  return [this, &invocation, &outputs] { run(invocation, outputs); };
}

TargetTable builtin_targets() {
  return {{"cpu", "opjury's shape inference and tuned CPU kernels", make_cpu_target, true},
          {"naive", "the naive oracle's loops, rounded to the output dtype", make_naive_target},
          {"onednn", "oneDNN on the CPU", make_onednn_target, false, make_onednn_oracle}};
}

const TargetEntry& find_target(const TargetTable& table, const std::string& name) {
  std::vector<std::string_view> names;
  for (const TargetEntry& entry : table) {
    if (entry.name == lowercase(name)) return entry;
    names.push_back(entry.name);
  }
  throw BadInput("unknown target '" + name + "'; " + suggest(name, names));
}

}  // namespace opjury::harness
