// concat, stack, reshape, index_select and reflection_pad, as strided copies.

#include <fmt/core.h>

#include "ops/cuda/copy.h"
#include "ops/cuda/device/copy.h"
#include "ops/cuda/kernels.h"
#include "ops/infer/inference.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cuda {
namespace {

// A block of the output that comes from one input. Its offsets count elements.
struct Part {
  size_t input;
  int64_t to;
  int64_t from;
  Loops loops;
};

Kernel copy_parts(const Request& request, std::vector<Part> parts) {
  return
      [queue = Queue(request.context), parts = std::move(parts)](Tensors inputs, Tensors outputs) {
        const int64_t size = size_of(outputs[0].dtype());
        std::vector<Transfer> transfers;
        transfers.reserve(parts.size());
        for (const Part& part : parts) {
          transfers.push_back({outputs[0].bytes() + part.to * size,
                               inputs[part.input].bytes() + part.from * size, part.loops});
        }
        copy(transfers, size, queue);
      };
}

Kernel prepare_join(const Request& request, bool adds_axis) {
  const Tensor& y = request.outputs[0];
  const int64_t axis = resolve_axis(request.call, y.rank());
  Dims strides = y.strides();
  if (adds_axis) strides.erase(strides.begin() + axis);
  std::vector<Part> parts;
  int64_t position = 0;
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    const Tensor& x = request.inputs[i];
    if (x.size() == 0) continue;
    parts.push_back({i, position * y.strides()[axis], 0,
                     simplified(loops_over(x.shape(), strides, x.strides()))});
    position += adds_axis ? 1 : x.shape()[axis];
  }
  return copy_parts(request, std::move(parts));
}

// Checks every index, and gives each as a number of bytes.
Memory checked_lookup(const Tensor& index, int64_t size, int64_t bytes_per_index,
                      const Queue& queue) {
  Memory lookup = queue.scratch(index.size() * sizeof(int64_t));
  const FirstFault fault(queue);
  const bool are_wide = index.dtype() == DType::i64;
  const int64_t stride = index.rank() == 0 ? 0 : index.strides()[0];
  launch(IndexLookup{index.bytes(), are_wide, index.size(), stride, size, bytes_per_index,
                     static_cast<int64_t*>(lookup.get()), fault.address()},
         queue.stream);
  if (const std::optional<int64_t> i = fault.position()) {
    const int64_t value = are_wide ? queue.download(index.data<int64_t>() + *i * stride)
                                   : queue.download(index.data<int32_t>() + *i * stride);
    throw InvalidValues("an index is in [0, size)",
                        fmt::format("index {} is {} and the size is {}", *i, value, size));
  }
  return lookup;
}

}  // namespace

Kernel prepare_concat(const Request& request) { return prepare_join(request, false); }

Kernel prepare_stack(const Request& request) { return prepare_join(request, true); }

Kernel prepare_reshape(const Request& request) {
  return [queue = Queue(request.context)](Tensors inputs, Tensors outputs) {
    const Tensor& x = inputs[0];
    const Tensor& y = outputs[0];
    const auto copy_as = [&](const Dims& shape, const Dims& to, const Tensor& source,
                             const Dims& from) {
      copy({y.bytes(), source.bytes(), loops_over(shape, to, from)}, size_of(y.dtype()), queue);
    };
    // One copy does it where either tensor can be seen in the other's shape.
    if (const std::optional<Dims> from = reshape_view_strides(x.spec(), y.shape()))
      return copy_as(y.shape(), y.strides(), x, *from);
    if (const std::optional<Dims> to = reshape_view_strides(y.spec(), x.shape()))
      return copy_as(x.shape(), *to, x, x.strides());
    copy_as(y.shape(), y.strides(), scratch_copy(x, queue), row_major_strides(y.shape()));
  };
}

Kernel prepare_index_select(const Request& request) {
  const Tensor& x = request.inputs[0];
  const Tensor& y = request.outputs[0];
  Loops loops = loops_over(y.shape(), y.strides(), x.strides());
  int64_t size = 1;
  int64_t bytes_per_index = 0;
  if (x.rank() > 0) {
    const int64_t axis = resolve_axis(request.call, x.rank());
    size = x.shape()[axis];
    if (size > 1 && x.size() > 0) bytes_per_index = x.strides()[axis] * size_of(x.dtype());
    loops[axis].strides = {y.strides()[axis], 0, 1};
  }
  return [=, queue = Queue(request.context)](Tensors inputs, Tensors outputs) {
    if (inputs[1].size() == 0) return;
    const Memory lookup = checked_lookup(inputs[1], size, bytes_per_index, queue);
    copy({outputs[0].bytes(), inputs[0].bytes(), loops, static_cast<int64_t*>(lookup.get()),
          bytes_per_index},
         size_of(outputs[0].dtype()), queue);
  };
}

// Each spatial axis has a middle and two mirrored ends, which are copies with a negative stride.
Kernel prepare_reflection_pad(const Request& request) {
  const Tensor& x = request.inputs[0];
  const Tensor& y = request.outputs[0];
  const SpatialProblem problem = resolve_reflection_pad(request.call);
  std::vector<Part> parts{{0, 0, 0, loops_over(x.shape(), y.strides(), x.strides())}};
  int64_t axis = x.rank() - std::ssize(problem.axes);
  for (const WindowAxis& pads : problem.axes) {
    const int64_t to = y.strides()[axis];
    const int64_t from = x.strides()[axis];
    std::vector<Part> thirds;
    for (const Part& whole : parts) {
      const auto add = [&](int64_t size, int64_t first_to, int64_t first_from, int64_t step) {
        if (size == 0) return;
        thirds.push_back(
            {0, whole.to + first_to * to, whole.from + first_from * from, whole.loops});
        thirds.back().loops[axis] = {size, {to, step, 0}};
      };
      add(pads.pad_begin, 0, pads.pad_begin, -from);
      add(pads.input, pads.pad_begin, 0, from);
      add(pads.pad_end, pads.pad_begin + pads.input, pads.input - 2, -from);
    }
    parts = std::move(thirds);
    ++axis;
  }
  return copy_parts(request, std::move(parts));
}

}  // namespace opjury::ops::cuda
