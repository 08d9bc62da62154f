#pragma once

// oneDNN behind our calls. Only valid, known calls may be passed: its own validation is loose.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/tensor.h"
#include "oracles/naive/checks.h"
#include "oracles/reference.h"
#include "oracles/variant.h"

namespace opjury::onednn {

// The form in which oneDNN gets a call's tensors.
enum class Form : uint8_t {
  // The safest: dense row-major copies, carried in f32 where that loses nothing. An output that
  // oneDNN has no form of, such as max_pool's indices, becomes a placeholder.
  oracle,
  // Every tensor where it lies, weights too. Only strides that oneDNN refuses lead to a copy.
  strided,
  // Dense activations where they lie, others copied, and weights as oneDNN prefers them.
  plain,
  // A convolution's activations too are reordered to and from what oneDNN prefers.
  reordered,
  // The same, asking for Winograd's algorithm.
  winograd,
  // A product's second matrix as oneDNN prefers it.
  packed,
  // A pool's or a softmax's channels in blocks, as a convolution before it would leave them.
  blocked8,
  blocked16,
};

// A call and its memory, which must outlive whatever is made from it.
struct BoundCall {
  naive::Checker check;
  std::span<const Tensor> inputs;
  std::span<Tensor> outputs;
  // For copies and the scratchpad.
  Allocator allocator{};
};

inline constexpr const char* kSaturating = "saturating ";

// One way for oneDNN to run a call.
struct Method {
  Form form;
  // Its `impl_info_str`. Empty for whichever oneDNN picks.
  std::string implementation{};
  // How many that oneDNN prefers to it have the same name.
  int64_t namesakes = 0;
  // Of a product's gradient, which takes two primitives: it is that of the weights and the bias.
  bool for_weights = false;
  // It adds pairs of 8-bit products in 16 bits. Its variant's name starts with kSaturating.
  bool saturates = false;

  // "jit:avx2 on reordered", "gemm:jit #2 for weights on strided", or a form alone.
  Variant variant() const;
  static std::optional<Method> of(const Variant& variant);
};

struct Description;

// A method that oneDNN has accepted. It serves any call with the same `deciding_values`.
struct Offer {
  Method method;
  std::shared_ptr<const Description> description;
  // Where the call takes two primitives, the other one, in the oracle's form.
  std::shared_ptr<const Description> rest{};
};

std::string version();
std::vector<std::string_view> operator_names();

// The instruction sets of this CPU that oneDNN can be capped to, in lower case.
std::vector<std::string> isa_caps();
// Once in a process, before any call.
void cap_isa(std::string_view cap);
// oneDNN's cache takes descriptors that differ in a stride of size 1 for the same, so with it one
// faulty call spoils later ones.
void disable_primitive_cache();
// For every later call on this thread.
void set_threads(int threads);

// Dense strides for an output, in the axis order that a caller with these inputs would use.
Dims output_strides(std::span<const Tensor> inputs, const Dims& shape);

// The values that a call's offers depend on.
std::vector<double> deciding_values(const BoundCall& bound);

// All of these throw Unsupported for what oneDNN cannot express, or promises nothing for.

// What oneDNN picks in the usual forms or, if `exhaustive`, all that it offers in every form.
// Repeats of the same work are left out, and so is what would only be slow.
std::vector<Offer> offers(const BoundCall& bound, bool exhaustive);
// Gives a phrase for each way in which the primitive differs from the call.
std::vector<std::string> run(const BoundCall& bound, const Offer& offer);

// Creates the primitives that oneDNN picks, with its own scratchpad, and packs the weights. The
// result runs them. Only an oracle's values are looked at, since a benchmark times this too.
std::function<void()> prepare(const BoundCall& bound, Form form);

// What a reproducer repeats, besides the call.
struct Circumstances {
  Method method;
  std::string isa_cap;  // empty for none
  int64_t threads;
  bool guards_start;  // of each buffer; else its end
  int64_t offset;     // elements between a buffer and its guard page
};

using ExpectedOutputs = std::function<std::vector<ReferenceOutput>(const Attributes&)>;

// The source of a C++ program that makes the same oneDNN call, needs nothing else, and fails unless
// it gets what `expected` gives for the primitive's attributes. No primitive is created here.
std::string reproducer(const BoundCall& bound, const Circumstances& circumstances,
                       const ExpectedOutputs& expected);

}  // namespace opjury::onednn
