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

Step bind_memory(const std::vector<Operand>& operands, const Description& description,
                 const Allocator& allocator) {
  Buffers buffers(operands.back().tensor.dtype(), allocator);
  Arguments arguments;
  if (const dnnl::memory::desc room = description.held.scratchpad_desc(); room.get_size() > 0)
    arguments.emplace(DNNL_ARG_SCRATCHPAD, buffers.add(room));

  std::vector<Step> steps;
  Step last_step;
  for (const Operand& operand : operands) {
    const int argument = argument_of(operand);
    const dnnl::memory given(layout_of(operand.tensor), cpu_engine(), operand.tensor.bytes());
    if (operand.layout == Layout::given || description.layout(argument) == given.get_desc()) {
      arguments.emplace(argument, given);
      continue;
    }
    const dnnl::memory chosen = arguments[argument] = buffers.add(description.layout(argument));
    if (operand.role == Operand::Role::dst) {
      last_step = reorder_step(chosen, given);
    } else if (operand.role == Operand::Role::weights) {
      reorder_step(given, chosen)();
    } else {
      steps.push_back(reorder_step(given, chosen));
    }
  }
  steps.push_back(step_of(dnnl::primitive(description.held.get()), std::move(arguments)));
  if (last_step) steps.push_back(last_step);
  return [all = std::move(steps), kept_alive = std::move(buffers.held)] {
    for (const Step& step : all) step();
  };
}

}  // namespace

Step make_step(const Primitive& primitive, const Description& description,
               const Allocator& allocator) {
  return or_unsupported(
      [&] { return bind_memory(operands_of(primitive), description, allocator); });
}

}  // namespace opjury::onednn
