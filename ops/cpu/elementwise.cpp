// activation, abs and bernoulli.

#include <string>

#include "ops/cpu/copy.h"
#include "ops/cpu/machine.h"
#include "ops/cpu/philox.h"
#include "ops/error.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cpu {
namespace {

struct Mapping {
  // The dtypes that `map` reads and writes.
  DType from;
  DType to;
  double cycles_per_element;
  // Whether `first` must be the row's logical row-major index. If not, rows follow the output's
  // memory.
  bool needs_index;
  std::function<void(const void* from, void* to, int64_t count, int64_t first)> map;
};

Kernel map_elements(const Request& request, const Machine& machine, const Mapping& mapping) {
  const Tensor& x = request.inputs[0];
  const int64_t count = x.size();
  if (count == 0) return do_nothing;
  LoopNest loops(x.shape(), x.strides(), request.outputs[0].strides());
  const Blocks blocks(mapping.needs_index ? loops.merge() : loops.order_by(&Loop::to),
                      machine.block_size(count, kRowElements));
  const int threads = machine.threads_for(static_cast<double>(count) * mapping.cycles_per_element);
  return [=](Tensors inputs, Tensors outputs) {
    parallel_for(threads, blocks.size(), [&](Range range) {
      RowBuffer source(machine.isa(), &Loop::from, mapping.from, blocks.largest());
      RowBuffer target(machine.isa(), &Loop::to, mapping.to, blocks.largest());
      for (int64_t i = range.begin; i < range.end; ++i) {
        const Block block = blocks[i];
        const Address from = source.read(address_of(inputs[0]) + block.start.from, block.loops);
        const Address to = address_of(outputs[0]) + block.start.to;
        mapping.map(from.bytes, target.place(to, block.loops).bytes, block.loops.steps(),
                    block.first_step);
        target.write_back(to, block.loops);
      }
    });
  };
}

void copy_bytes(const void* from, void* to, int64_t count) { std::memcpy(to, from, count); }

template <class T>
void draw_row(int64_t seed, const void* from, void* to, int64_t count, int64_t first) {
  for (int64_t i = 0; i < count; ++i) {
    const double probability = static_cast<const T*>(from)[i];
    const bool is_valid = probability >= 0 && probability <= 1;
    if (!is_valid) {
      throw InvalidValues("a probability is in [0, 1]", "element " + std::to_string(first + i) +
                                                            " is " + attribute_text(probability));
    }
    static_cast<T*>(to)[i] = static_cast<int>(bernoulli_draw(seed, first + i, probability));
  }
}

}  // namespace

Kernel prepare_activation(const Request& request) {
  const Machine machine(request.context);
  const ActivationProblem problem = resolve_activation(request.call);
  const DType dtype = accumulator_of(request.inputs[0].dtype());
  const auto map = [problem, activate = machine.isa().arithmetic(dtype).activate](
                       const void* from, void* to, int64_t count, int64_t /*first*/) {
    activate(problem.mode, problem.alpha, from, to, count);
  };
  return map_elements(request, machine, {dtype, dtype, 0.5, false, map});
}

Kernel prepare_abs(const Request& request) {
  const Machine machine(request.context);
  DType dtype = request.inputs[0].dtype();
  if (is_real_float(dtype)) dtype = accumulator_of(dtype);
  const Arithmetic& arithmetic = machine.isa().arithmetic(real_dtype(dtype));
  MapRow abs = is_complex(dtype) ? arithmetic.complex_abs : arithmetic.abs;
  if (is_integer(dtype)) abs = dtype == DType::u8 ? copy_bytes : machine.isa().integer_abs[dtype];
  const auto map = [abs](const void* from, void* to, int64_t count, int64_t /*first*/) {
    abs(from, to, count);
  };
  return map_elements(request, machine, {dtype, real_dtype(dtype), 0.25, false, map});
}

Kernel prepare_bernoulli(const Request& request) {
  const DType dtype = accumulator_of(request.inputs[0].dtype());
  const auto map = std::bind_front(dtype == DType::f64 ? draw_row<double> : draw_row<float>,
                                   resolve_bernoulli_seed(request.call));
  return map_elements(request, Machine(request.context), {dtype, dtype, 30, true, map});
}

}  // namespace opjury::ops::cpu
