#pragma once

// oneDNN's primitives, described as data.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "oracles/onednn/onednn.h"

namespace opjury::onednn {

using Step = std::function<void()>;

// How the primitive gets a tensor: as it is, or reordered to its own choice or to channel blocks.
enum class Layout : uint8_t { given, any, blocked8, blocked16 };

// In oneDNN's terms: a dilation counts the gaps between taps.
struct Window {
  Dims kernel, strides, dilations, pads_begin, pads_end;
};

struct Convolution {
  bool transposed;
  bool winograd;
  Tensor x;
  Tensor weights;  // [M, C, k...], or [g, M/g, C/g, k...]
  std::optional<Tensor> bias;
  Tensor y;
  Window window;
  Layout activations_layout, weights_layout;
};

struct Pooling {
  enum class Kind : uint8_t { max, average_over_kernel, average_over_input } kind;
  Tensor x, y;
  Window window;
  Layout layout;
};

struct Concat {
  std::vector<Tensor> inputs;
  Tensor y;
  int64_t axis;
};

struct Matmul {
  Tensor a, b, y;
  Layout b_layout;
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

using Primitive = std::variant<Convolution, Pooling, Concat, Matmul, Eltwise, Reduction>;

struct Operand {
  enum class Role : uint8_t { src, weights, bias, multiple_src, dst } role;
  Tensor tensor;
  Layout layout = Layout::given;
  int number = 0;  // among multiple_src
};

// The output comes last.
std::vector<Operand> operands_of(const Primitive& primitive);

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
bool have_same_layouts(const Primitive& primitive, const Description& one,
                       const Description& other);

// Creates the primitive, bound to its tensors, and reorders its weights. Both this and the step
// throw Unsupported.
Step make_step(const Primitive& primitive, const Description& description,
               const Allocator& allocator);

}  // namespace opjury::onednn
