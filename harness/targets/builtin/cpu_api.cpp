
#include <map>

#include "harness/operators/calls.h"
#include "harness/support/version.h"
#include "harness/targets/builtin/table.h"
#include "ops/ops.h"

namespace opjury::harness {
namespace {

// A valid call, in the terms that the typed API takes.
struct TypedArguments : naive::Checker {
  explicit TypedArguments(const Invocation& invocation)
      : Checker(checked(invocation.call)),
        inputs(invocation.inputs.begin(), invocation.inputs.end()) {}

  Dims list_or_empty(std::string_view name) const { return has(name) ? list(name) : Dims{}; }

  template <class Enum>
  Enum enumerator(std::string_view name) const {
    return static_cast<Enum>(
        *operator_named(call.op).signature.find(name)->position_of(attribute(name)));
  }

  template <class Options>
  Options with_window(Options options) const {
    options.strides = list_or_empty("strides");
    options.dilations = list_or_empty("dilations");
    options.pads = list_or_empty("pads");
    options.auto_pad = enumerator<ops::AutoPad>("auto_pad");
    if constexpr (requires { options.group; }) {
      options.group = integer("group");
      if (inputs.size() > 2) options.bias = inputs[2];
    } else {
      options.kernel_shape = list("kernel_shape");
      options.ceil_mode = flag("ceil_mode");
    }
    return options;
  }

  std::vector<Tensor> inputs;
};

using Arguments = const TypedArguments&;
using Describe = ops::Operation (*)(Arguments call);

template <ops::Operation (*function)(const Tensor&)>
ops::Operation of_one_input(Arguments call) {
  return function(call.inputs[0]);
}

template <ops::Operation (*function)(const Tensor&, const Tensor&)>
ops::Operation of_two_inputs(Arguments call) {
  return function(call.inputs[0], call.inputs[1]);
}

const std::map<std::string, Describe>& typed_functions() {
  static const std::map<std::string, Describe> functions = {
      {"abs", of_one_input<ops::abs>},
      {"activation",
       [](Arguments call) {
         return ops::activation(
             call.inputs[0], call.enumerator<ops::Activation>("mode"),
             call.has("alpha") ? std::optional(call.number("alpha")) : std::nullopt);
       }},
      {"adaptive_avg_pool",
       [](Arguments call) {
         return ops::adaptive_avg_pool(call.inputs[0], call.list("output_size"));
       }},
      {"avg_pool",
       [](Arguments call) {
         ops::AvgPoolOptions options{.count_include_pad = call.flag("count_include_pad")};
         if (call.has("divisor_override"))
           options.divisor_override = call.integer("divisor_override");
         return ops::avg_pool(call.inputs[0], call.with_window(options));
       }},
      {"bernoulli",
       [](Arguments call) { return ops::bernoulli(call.inputs[0], call.integer("seed")); }},
      {"concat", [](Arguments call) { return ops::concat(call.inputs, call.integer("axis")); }},
      {"conv",
       [](Arguments call) {
         return ops::conv(call.inputs[0], call.inputs[1], call.with_window(ops::ConvOptions{}));
       }},
      {"conv_transpose",
       [](Arguments call) {
         const ops::ConvTransposeOptions options{
             .output_padding = call.list_or_empty("output_padding"),
             .output_shape = call.list_or_empty("output_shape")};
         return ops::conv_transpose(call.inputs[0], call.inputs[1], call.with_window(options));
       }},
      {"dot", of_two_inputs<ops::dot>},
      {"eigh",
       [](Arguments call) {
         return ops::eigh(call.inputs[0], call.enumerator<ops::Triangle>("uplo"));
       }},
      {"gemm", of_two_inputs<ops::gemm>},
      {"index_select",
       [](Arguments call) {
         return ops::index_select(call.inputs[0], call.inputs[1], call.integer("axis"));
       }},
      {"inverse", of_one_input<ops::inverse>},
      {"max_pool",
       [](Arguments call) {
         const ops::MaxPoolOptions options{.return_indices = call.flag("return_indices")};
         return ops::max_pool(call.inputs[0], call.with_window(options));
       }},
      {"reduce_max", of_one_input<ops::reduce_max>},
      {"reduce_min", of_one_input<ops::reduce_min>},
      {"reflection_pad",
       [](Arguments call) { return ops::reflection_pad(call.inputs[0], call.list("pads")); }},
      {"reshape",
       [](Arguments call) {
         return ops::reshape(call.inputs[0], call.list("shape"), call.flag("allowzero"));
       }},
      {"stack", [](Arguments call) { return ops::stack(call.inputs, call.integer("axis")); }},
      {"var_mean", [](Arguments call) {
         return ops::var_mean(call.inputs[0], {call.list_or_empty("axes"),
                                               call.number("correction"), call.flag("keepdims")});
       }}};
  return functions;
}

void require_refusal(const std::string& misuse, const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (const InvalidCall&) {
    return;
  }
  throw std::runtime_error("the API accepted " + misuse);
}

// The checks that only a C++ caller can meet, tried just past the limits of this tensor.
void probe_access(const Tensor& x) {
  const int64_t span = checked_span(x.shape(), x.strides()).value();
  require_refusal("a view past its tensor", [&] { x.as_strided({span + 1}, {1}); });
  require_refusal("a negative size", [&] { x.as_strided({-1}, {1}); });
  if (x.size() == 0 || x.rank() == 0 || x.dtype() != DType::f32) return;
  Dims last = x.shape();
  for (int64_t& position : last) --position;
  if (&x.at<float>(last) != x.data<float>() + span - 1)
    throw std::runtime_error("at() misplaced the last element");
  require_refusal("another element type", [&] { x.at<double>(last); });
  require_refusal("reading a GPU's memory", [&] {
    Tensor::view(Device::cuda(), x.dtype(), x.bytes(), x.shape(), x.strides()).at<float>(last);
  });
  ++last.back();
  require_refusal("an index past the end", [&] { x.at<float>(last); });
}

// The same for outputs that are nearly this call's.
void probe_outputs(const ops::Operation& operation, const ops::Plan& plan,
                   const std::vector<Tensor>& outputs) {
  const auto refuse_as_first = [&](const std::string& misuse, const Tensor& first) {
    std::vector<Tensor> others = outputs;
    others[0] = first;
    require_refusal(misuse, [&] { operation.run_into(others); });
    return others;
  };
  const Tensor& x = operation.inputs()[0];
  const Tensor& y = outputs[0];
  const std::vector<Tensor> reshaped =
      refuse_as_first("a view of another rank", y.as_strided(Dims(y.rank() + 1, 0), {}));
  require_refusal("other shapes than a plan's", [&] { plan.run(operation.inputs(), reshaped); });
  require_refusal("a plan's run without outputs", [&] { plan.run(operation.inputs(), {}); });
  std::vector<Tensor> too_many(outputs.size() + 1);
  require_refusal("too many outputs", [&] { operation.run_into(too_many); });
  refuse_as_first("an output on another device",
                  Tensor::view(Device::cuda(), y.dtype(), y.bytes(), y.shape(), y.strides()));
  if (x.size() > 0 && y.size() > 0) {
    refuse_as_first("an input's memory as an output",
                    Tensor::view(y.dtype(), x.bytes(), y.shape(), y.strides()));
  }
}

class CpuApiTarget final : public Target {
 public:
  // Its types cannot express most invalid calls, and its tensors have no unknown sizes.
  TargetInfo info() const override {
    Scope scope{.invalid_calls = false, .shape_only_calls = false, .unknown_sizes = false};
    for (const auto& entry : typed_functions()) scope.ops.insert(entry.first);
    return {.version = kVersion,
            .variants = {"run", "plan"},
            .timed_variants = {"run"},
            .scope = scope,
            .infers = false};
  }

  void run(const Invocation& invocation, std::vector<Tensor>& outputs) override {
    const ops::Operation operation =
        typed_functions().at(invocation.call.op)(TypedArguments(invocation));
    const ops::Context context{.threads = static_cast<int>(invocation.execution.threads),
                               .split_finely = invocation.execution.split_finely,
                               .allocator = invocation.allocator};
    if (invocation.execution.variant == "plan") {
      const ops::Plan plan = operation.plan(outputs, context);
      plan.run(operation.inputs(), outputs);
      probe_access(operation.inputs()[0]);
      probe_outputs(operation, plan, outputs);
    } else if (outputs.size() == 1) {
      operation.run_into(outputs[0], context);
    } else if (!outputs.empty()) {
      operation.run_into(outputs, context);
    } else if (operation.infer().size() == 1) {
      outputs = {operation.run(context)};
    } else {
      outputs = operation.run_all(context);
    }
  }
};

}  // namespace

std::unique_ptr<Target> make_cpu_api_target() { return std::make_unique<CpuApiTarget>(); }

}  // namespace opjury::harness
