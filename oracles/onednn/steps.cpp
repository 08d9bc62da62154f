// Gives a primitive its memory, with the reorders that its layouts need.

#include <unordered_map>

#include "oracles/onednn/library.h"

namespace opjury::onednn {
namespace {

using Arguments = std::unordered_map<int, dnnl::memory>;

Step step_of(const dnnl::primitive& primitive, Arguments arguments) {
  return [primitive, bound = std::move(arguments)] {
    static dnnl::stream stream(cpu_engine());
    or_unsupported([&] { primitive.execute(stream, bound); });
    stream.wait();
  };
}

Step reorder_step(const dnnl::memory& from, const dnnl::memory& to) {
  return step_of(dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
}

// Memory in layouts that only oneDNN understands.
class Buffers {
 public:
  // `dtype` decides what poison an allocator fills them with.
  Buffers(DType dtype, const Allocator& allocator) : dtype_(dtype), allocator_(allocator) {}

  dnnl::memory add(const dnnl::memory::desc& layout) {
    constexpr size_t kMostBytes = size_t{1} << 28;
    if (!allocator_ || layout.get_size() == 0) return {layout, cpu_engine()};
    if (layout.get_size() > kMostBytes) throw Unsupported("oneDNN asks for over 256 MiB of room");
    const int64_t size = size_of(dtype_);
    const int64_t count = (static_cast<int64_t>(layout.get_size()) + size - 1) / size;
    const Tensor& room = held.emplace_back(Tensor::empty(dtype_, {count}, {}, allocator_));
    return {layout, cpu_engine(), room.bytes()};
  }

  std::vector<Tensor> held;

 private:
  DType dtype_;
  const Allocator& allocator_;
};

// The primitive with a scratchpad of its own.
Step primitive_step(const Description& description, Arguments arguments, Buffers& buffers) {
  if (const dnnl::memory::desc room = description.held.scratchpad_desc(); room.get_size() > 0)
    arguments.emplace(DNNL_ARG_SCRATCHPAD, buffers.add(room));
  return step_of(dnnl::primitive(description.held.get()), std::move(arguments));
}

Step bind_memory(const std::vector<Operand>& operands, const Description& description,
                 const Allocator& allocator) {
  Buffers buffers(operands.back().tensor.dtype(), allocator);
  Arguments arguments;
  std::vector<Step> steps;
  std::vector<Step> last_steps;
  for (const Operand& operand : operands) {
    buffers.held.push_back(operand.tensor);
    const int argument = argument_of(operand);
    const dnnl::memory given(layout_of(operand.tensor), cpu_engine(), operand.tensor.bytes());
    const dnnl::memory::desc layout = operand.layout == Layout::any
                                          ? description.layout(argument)
                                          : layout_of(operand.tensor, operand.layout);
    if (layout == given.get_desc()) {
      arguments.emplace(argument, given);
      continue;
    }
    const dnnl::memory chosen = arguments[argument] = buffers.add(layout);
    if (operand.use == Operand::Use::result) {
      last_steps.push_back(reorder_step(chosen, given));
    } else if (operand.role == Operand::Role::weights) {
      reorder_step(given, chosen)();
    } else if (operand.use == Operand::Use::read) {
      steps.push_back(reorder_step(given, chosen));
    }
  }
  // Each primitive takes what it needs of the same arguments.
  if (const Description* forward = description.forward.get()) {
    if (const dnnl::memory::desc room = forward->held.workspace_desc(); !room.is_zero())
      arguments.emplace(DNNL_ARG_WORKSPACE, buffers.add(room));
    steps.push_back(primitive_step(*forward, arguments, buffers));
  }
  steps.push_back(primitive_step(description, std::move(arguments), buffers));
  steps.insert(steps.end(), last_steps.begin(), last_steps.end());
  return in_turn(std::move(steps), std::move(buffers.held));
}

}  // namespace

Step make_step(const Primitive& primitive, const Description& description,
               const Allocator& allocator) {
  return or_unsupported(
      [&] { return bind_memory(operands_of(primitive), description, allocator); });
}

}  // namespace opjury::onednn
