#pragma once

// oneDNN's primitives, described as data.

#include <oneapi/dnnl/dnnl_version.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "oracles/onednn/onednn.h"

#define OPJURY_ONEDNN_HAS_RMS_NORM (DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= 309)

namespace opjury::onednn {

using Step = std::function<void()>;

// One step for all of these, which keeps the memory of `kept` alive.
inline Step in_turn(std::vector<Step> steps, std::vector<Tensor> kept = {}) {
  return [all = std::move(steps), kept_alive = std::move(kept)] {
    for (const Step& step : all) step();
  };
}

// How the primitive gets a tensor: as it is, or reordered to its own choice or to channel blocks.
enum class Layout : uint8_t { given, any, blocked8, blocked16 };

// In oneDNN's terms: a dilation counts the gaps between taps.
struct Window {
  Dims kernel, strides, dilations, pads_begin, pads_end;
};

struct Operand {
  enum class Role : uint8_t {
    src,
    weights,
    bias,
    multiple_src,
    dst,
    scale,
    shift,
    mean,
    variance,
    diff_src,
    diff_weights,
    diff_bias,
    diff_dst,
    diff_scale,
    diff_shift
  } role;
  Tensor tensor;
  Layout layout = Layout::given;
  // What is `carried` goes from the forward primitive to the backward one.
  enum class Use : uint8_t { read, carried, result } use = Use::read;
  int number = 0;  // among multiple_src
  // It may be no tensor of the formula, but a list that quantises the one in its role.
  enum class Quantises : uint8_t {
    nothing,
    by_scale,
    by_zero_point
  } quantises = Quantises::nothing;
  int mask = 0;  // the axes that such a list lies along
};

struct Quantisation {
  std::vector<Operand> lists{};
  // Implementations that saturate are not exact on these weights.
  bool has_wide_weights = false;
};

struct Convolution {
  bool transposed;
  bool winograd;
  // In a backward pass `y` is dY, and so is each tensor that it writes a gradient.
  enum class Pass : uint8_t { forward, backward_data, backward_weights } pass;
  Tensor x;
  Tensor weights;  // [M, C, k...], or [g, M/g, C/g, k...]
  std::optional<Tensor> bias;
  Tensor y;
  Window window;
  Layout activations_layout, weights_layout;
  Quantisation quantisation{};
};

// A primitive that has these runs forward as in training, and then backward.
struct Gradients {
  Tensor dy, dx;
};

struct Pooling {
  enum class Kind : uint8_t { max, average_over_kernel, average_over_input } kind;
  Tensor x, y;
  Window window;
  Layout layout;
  std::optional<Gradients> gradients{};
};

struct Softmax {
  bool log;
  int axis;
  Tensor x, y;
  Layout layout;
  std::optional<Gradients> gradients{};
};

// Along the last axis.
struct Normalisation {
  bool is_rms;
  float epsilon;
  Tensor x, y;
  std::vector<Tensor> weights{};  // any scale, then any shift
  std::optional<Gradients> gradients{};
  // Only with gradients.
  std::vector<Tensor> statistics{};  // the variance, then any mean
  std::vector<Tensor> weight_gradients{};

  Dims statistics_shape() const { return {x.shape().begin(), x.shape().end() - 1}; }
};

struct Concat {
  std::vector<Tensor> inputs;
  Tensor y;
  int64_t axis;
};

struct Matmul {
  Tensor a, b, y;
  Layout b_layout;
  Quantisation quantisation{};
};

struct Eltwise {
  enum class Kind : uint8_t { relu, elu, logistic, tanh, abs } kind;
  float alpha;
  Tensor x, y;  // with the same strides
};

struct Reduction {
  bool largest;
  Tensor x, y;
};

using Primitive =
    std::variant<Convolution, Pooling, Softmax, Normalisation, Concat, Matmul, Eltwise, Reduction>;

// The results come last, in the order of the call's outputs.
std::vector<Operand> operands_of(const Primitive& primitive);
// It has no lists where the primitive is not quantised.
Quantisation quantisation_of(const Primitive& primitive);

// Its role's name, its DNNL_ARG_ number, and how a program spells that.
std::string_view role_name(const Operand& operand);
int argument_of(const Operand& operand);
std::string argument_text(const Operand& operand);

// Whether oneDNN has a memory descriptor for the tensor.
bool takes_strides(const Tensor& tensor);

struct Query {
  // Else only the implementation that oneDNN picks.
  bool exhaustive = false;
  // The caller provides the scratchpad.
  bool takes_scratchpad = false;
};

// A primitive descriptor for each implementation, in oneDNN's order. Throws Unsupported for none.
using Descriptions = std::vector<std::shared_ptr<const Description>>;
Descriptions describe(const Primitive& primitive, const Query& query);

std::string implementation_name(const Description& description);
// Whether this implementation of a quantised primitive, under the process's cap, lacks VNNI.
bool saturates(std::string_view implementation);
bool have_same_layouts(const Primitive& primitive, const Description& one,
                       const Description& other);

// Creates the primitive, bound to its tensors, and reorders its weights. Both this and the step
// throw Unsupported.
Step make_step(const Primitive& primitive, const Description& description,
               const Allocator& allocator);

}  // namespace opjury::onednn
