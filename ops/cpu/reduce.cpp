// dot, reduce_max and reduce_min. Each block gives a partial result, and these are combined in
// order, so the number of threads never changes the answer.

#include <numeric>
#include <vector>

#include "ops/cpu/copy.h"
#include "ops/cpu/machine.h"

namespace opjury::ops::cpu {
namespace {

// Highway's 64-bit comparisons are no faster than these on most instruction sets.
void extreme_of_i64(bool is_maximum, const void* from, int64_t count, void* result) {
  const std::span row(static_cast<const int64_t*>(from), count);
  *static_cast<int64_t*>(result) = is_maximum ? std::ranges::max(row) : std::ranges::min(row);
}

Kernel prepare_extreme(const Request& request, bool is_maximum) {
  const Machine machine(request.context);
  const Tensor& x = request.inputs[0];
  const DType dtype = x.dtype() == DType::i64 ? DType::i64 : accumulator_of(x.dtype());
  const auto extreme =
      dtype == DType::i64 ? extreme_of_i64 : machine.isa().arithmetic(dtype).extreme;
  LoopNest loops;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.strides()[axis] != 0) loops.push({x.shape()[axis], x.strides()[axis], 0});
  }
  const Blocks blocks(loops.order_by(&Loop::from), machine.block_size(loops.steps(), kRowElements));
  const int threads = machine.threads_for_bytes(loops.steps() * size_of(x.dtype()));
  return [=](Tensors inputs, Tensors outputs) {
    const Buffer partials(dtype, blocks.size() + 1);
    parallel_for(threads, blocks.size(), [&](Range range) {
      RowBuffer rows(machine.isa(), &Loop::from, dtype, blocks.largest());
      for (int64_t i = range.begin; i < range.end; ++i) {
        const Block block = blocks[i];
        const Address row = rows.read(address_of(inputs[0]) + block.start.from, block.loops);
        extreme(is_maximum, row.bytes, block.loops.steps(), (partials + i).bytes);
      }
    });
    const Address result = partials + blocks.size();
    extreme(is_maximum, partials.start().bytes, blocks.size(), result.bytes);
    copy_elements(machine.isa(), result, address_of(outputs[0]), {});
  };
}

void store_total(const Primitives& isa, std::complex<double> total, const Tensor& output) {
  std::array parts = {total.real(), total.imag()};
  copy_elements(isa, address_of(parts.data()), {output.bytes(), real_dtype(output.dtype())},
                {{is_complex(output.dtype()) ? 2 : 1, 1, 1}});
}

}  // namespace

Kernel prepare_reduce_max(const Request& request) { return prepare_extreme(request, true); }

Kernel prepare_reduce_min(const Request& request) { return prepare_extreme(request, false); }

Kernel prepare_dot(const Request& request) {
  const Machine machine(request.context);
  const Tensor& a = request.inputs[0];
  if (a.size() == 0) {
    return [=](Tensors /*inputs*/, Tensors outputs) { store_total(machine.isa(), 0, outputs[0]); };
  }
  const DType dtype = is_complex(a.dtype()) ? a.dtype() : accumulator_of(a.dtype());
  const Blocks blocks({a.shape(), a.strides(), request.inputs[1].strides()},
                      machine.block_size(a.size(), kRowElements));
  const int threads = machine.threads_for_bytes(2 * a.size() * size_of(a.dtype()));
  return [=](Tensors inputs, Tensors outputs) {
    const Arithmetic& arithmetic = machine.isa().arithmetic(real_dtype(dtype));
    std::vector<std::complex<double>> partials(blocks.size());
    parallel_for(threads, blocks.size(), [&](Range range) {
      RowBuffer a_rows(machine.isa(), &Loop::from, dtype, blocks.largest());
      RowBuffer b_rows(machine.isa(), &Loop::to, dtype, blocks.largest());
      for (int64_t i = range.begin; i < range.end; ++i) {
        const Block block = blocks[i];
        const void* a_row =
            a_rows.read(address_of(inputs[0]) + block.start.from, block.loops).bytes;
        const void* b_row = b_rows.read(address_of(inputs[1]) + block.start.to, block.loops).bytes;
        const int64_t count = block.loops.steps();
        partials[i] = is_complex(dtype) ? arithmetic.complex_dot(a_row, b_row, count)
                                        : arithmetic.dot(a_row, b_row, count);
      }
    });
    store_total(machine.isa(),
                std::accumulate(partials.begin(), partials.end(), std::complex<double>()),
                outputs[0]);
  };
}

}  // namespace opjury::ops::cpu
