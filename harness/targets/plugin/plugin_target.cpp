#include "harness/targets/plugin/plugin_target.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "harness/targets/plugin/cuda_mirror.h"
#include "harness/targets/plugin/declaration.h"
#include "harness/targets/plugin/resolved_call.h"
#include "harness/targets/worker/arena.h"

namespace opjury::harness {
namespace {

void throw_unless_ok(OpjuryStatus status, ResolvedCall& resolved) {
  resolved.message[OPJURY_MESSAGE_SIZE - 1] = '\0';
  const std::string message =
      resolved.message[0] != '\0' ? resolved.message : "the plugin gave no reason";
  if (status == OPJURY_REJECTED) throw InvalidCall("rejected", message);
  if (status == OPJURY_UNSUPPORTED) throw Unsupported(message);
  if (status != OPJURY_OK)
    throw std::runtime_error(fmt::format("{} is no OpjuryStatus", static_cast<int>(status)));
}

TensorSpec inferred_spec(const OpjuryShape& shape, bool drops_batch) {
  const auto* dtype = std::ranges::find_if(kAllDTypes, [&](DType candidate) {
    return dlpack_dtype(candidate).code == shape.dtype.code &&
           dlpack_dtype(candidate).bits == shape.dtype.bits;
  });
  if (dtype == kAllDTypes.end() || shape.ndim < 0 || shape.ndim > OPJURY_MAX_RANK) {
    throw MalformedAnswer(fmt::format("an output of dtype code {}, {} bits and rank {}",
                                      shape.dtype.code, shape.dtype.bits, shape.ndim));
  }
  const int first = drops_batch && shape.ndim > 0 && shape.shape[0] == 1 ? 1 : 0;
  return {
      *dtype, Dims(shape.shape + first, shape.shape + shape.ndim),
      shape.has_strides != 0 ? Dims(shape.strides + first, shape.strides + shape.ndim) : Dims{}};
}

// One run's arguments, in the memory that the plugin asked for.
class BoundCall {
 public:
  BoundCall(const Invocation& invocation, std::span<const Tensor> outputs, ResolvedCall& resolved,
            int32_t device)
      : resolved_(resolved), device_(device), variant_(invocation.execution.variant.name()) {
    for (size_t i = 0; i < invocation.inputs.size(); ++i)
      bind(inputs_, invocation.inputs[i], resolved.input_operands.adds_batch[i]);
    for (size_t i = 0; i < outputs.size(); ++i)
      bind(outputs_, outputs[i], resolved.output_operands.adds_batch.at(i));
    const std::vector<Dims>& reversed = invocation.execution.buffers.reversed;
    for (size_t i = 0; i < reversed.size(); ++i)
      inputs_.reverse(i, reversed[i], invocation.inputs[i].rank());
    resolved.fields.inputs = inputs_.data();
    resolved.fields.variant = variant_.c_str();
    resolved.fields.threads = static_cast<int32_t>(invocation.execution.threads);
  }

  void run(const FuzzedKernel& kernel) {
    const OpjuryStatus status = kernel(resolved_.fields, outputs_.data());
    if (device_ == OPJURY_CUDA) synchronize_cuda();
    if (status == OPJURY_OK) return;
    // What it wrote before it gave up is judged too.
    copy_back();
    throw_unless_ok(status, resolved_);
  }

  void copy_back() {
    for (auto& [host, mirror] : mirrors_) mirror.copy_back();
  }

 private:
  void bind(TensorList& list, const Tensor& tensor, bool adds_batch) {
    void* data = tensor.bytes();
    if (device_ == OPJURY_CUDA) {
      const std::span host(tensor.bytes(), span_bytes(tensor.spec()));
      data = mirrors_.try_emplace(host.data(), host).first->second.data();
    }
    list.add(tensor.spec(), data, device_, adds_batch);
  }

  ResolvedCall& resolved_;
  int32_t device_;
  std::string variant_;
  TensorList inputs_;
  TensorList outputs_;
  std::map<const std::byte*, CudaMirror> mirrors_;  // tensors in one buffer have one
};

class PluginTarget final : public Target {
 public:
  PluginTarget(const OpjuryPlugin& plugin, FuzzedKernel run, const std::string& contract)
      : plugin_(plugin),
        run_(std::move(run)),
        info_(declared_info(plugin, run_ != nullptr, contract)) {
    if (plugin.device == 0) plugin_.device = OPJURY_CPU;
    if (plugin_.device == OPJURY_CUDA) {
      open_cuda_device();
    } else if (plugin_.device != OPJURY_CPU) {
      throw BadInput(
          fmt::format("device is {}; it must be OPJURY_CPU or OPJURY_CUDA", plugin.device));
    }
  }

  TargetInfo info() const override { return info_; }

  std::vector<TensorSpec> infer(const Call& call, std::span<const Dims> out) override {
    ResolvedCall resolved(call, info_);
    for (size_t i = 0; resolved.is_valid && i < out.size(); ++i) {
      if (overlaps_itself(*resolved.outputs[i].shape, out[i]))
        throw Unsupported("its inference sees no output buffers");
    }
    note_rewritings(resolved.rewritings);
    return ask_inference(call, resolved);
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    prepare(invocation, outputs)();
  }

  std::function<void()> prepare(const Invocation& invocation,
                                std::vector<Tensor>& outputs) override {
    const auto resolved = std::make_shared<ResolvedCall>(invocation.call, info_);
    note_rewritings(resolved->rewritings);
    if (outputs.empty()) outputs = allocate_outputs(invocation, *resolved);
    if (resolved->is_valid && resolved->is_unbatched) refuse_channels_last(invocation, outputs);
    const auto bound = std::make_shared<BoundCall>(invocation, outputs, *resolved, plugin_.device);
    // Only the first run's results are judged. The later ones are timed.
    return [this, resolved, bound, is_first = true]() mutable {
      bound->run(run_);
      if (std::exchange(is_first, false)) bound->copy_back();
    };
  }

 private:
  // Axis 1 of an unbatched tensor is innermost then, and that is not its channels.
  void refuse_channels_last(const Invocation& invocation, std::span<const Tensor> outputs) const {
    if (!info_.scope.layouts.contains(Layout::strided) &&
        info_.scope.layout_of(invocation.call.inputs, specs_of(outputs)) == Layout::channels_last)
      throw Unsupported("an unbatched call is not channels-last once it has a batch axis");
  }

  std::vector<TensorSpec> ask_inference(const Call& call, ResolvedCall& resolved) const {
    TensorList inputs;
    for (size_t i = 0; i < call.inputs.size(); ++i)
      inputs.add(call.inputs[i], nullptr, plugin_.device, resolved.input_operands.adds_batch[i]);
    OpjuryCall fields = resolved.fields;
    fields.inputs = inputs.data();
    const std::string variant = info_.variants.front().name();
    fields.variant = variant.c_str();
    fields.threads = 1;
    std::vector<OpjuryShape> shapes(resolved.outputs.size());
    throw_unless_ok(plugin_.infer(&fields, shapes.data()), resolved);
    std::vector<TensorSpec> specs;
    specs.reserve(shapes.size());
    for (size_t i = 0; i < shapes.size(); ++i)
      specs.push_back(inferred_spec(shapes[i], resolved.output_operands.adds_batch[i]));
    return specs;
  }

  // In the strides that the plugin's inference asks for, or else in the layout of the inputs.
  std::vector<Tensor> allocate_outputs(const Invocation& invocation, ResolvedCall& resolved) const {
    std::vector<TensorSpec> wishes;
    if (plugin_.infer != nullptr && resolved.is_valid)
      wishes = ask_inference(invocation.call, resolved);
    const Layout layout = info_.scope.layout_of(invocation.call.inputs).value_or(Layout::row_major);
    std::vector<Tensor> outputs;
    for (const auto& [dtype, shape, no_strides] : resolved.outputs) {
      const TensorSpec wish = wishes.empty() ? TensorSpec{} : wishes[outputs.size()];
      const bool is_usable =
          wish.shape == shape && !wish.strides.empty() && std::ranges::min(wish.strides) >= 0 &&
          checked_span(*shape, wish.strides).value_or(INT64_MAX) / 16 <= element_count(*shape) &&
          !overlaps_itself(*shape, wish.strides);
      outputs.push_back(Tensor::empty(
          widened(dtype, info_.contract.terms_for(invocation.call.op).output), *shape,
          is_usable ? wish.strides : dense_strides(*shape, layout), invocation.allocator));
    }
    return outputs;
  }

  OpjuryPlugin plugin_;
  FuzzedKernel run_;
  TargetInfo info_;
};

}  // namespace

std::unique_ptr<Target> make_plugin_target(const OpjuryPlugin& plugin, FuzzedKernel run,
                                           const std::string& contract) {
  return std::make_unique<PluginTarget>(plugin, std::move(run), contract);
}

std::unique_ptr<Target> load_plugin(const std::string& path) {
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw BadInput(
        fmt::format("{}. A target's file is a .py file, or a shared library built with "
                    "`cc -shared -fPIC` and linked to all that it calls",
                    dlerror()));
  }
  const auto entry = reinterpret_cast<const OpjuryPlugin* (*)()>(dlsym(library, "opjury_plugin"));
  const auto contract = reinterpret_cast<const char* (*)()>(dlsym(library, "opjury_contract"));
  const OpjuryPlugin* plugin = entry != nullptr ? entry() : nullptr;
  return adopt_plugin(plugin, contract != nullptr ? contract() : nullptr);
}

std::unique_ptr<Target> adopt_plugin(const OpjuryPlugin* plugin, const char* contract) {
  if (plugin == nullptr) {
    throw BadInput(
        "it has no opjury_plugin() that returns a plugin; include <opjury/plugin.h> and define "
        "that function");
  }
  check_abi_version(plugin->abi_version);
  const std::string clauses = contract != nullptr ? contract : "";
  if (plugin->run == nullptr) return make_plugin_target(*plugin, nullptr, clauses);
  return make_plugin_target(
      *plugin,
      [run = plugin->run](const OpjuryCall& call, const OpjuryTensor* outputs) {
        return run(&call, outputs);
      },
      clauses);
}

}  // namespace opjury::harness
