#include <string>
#include <vector>

#include "ops/cpu/copy.h"
#include "ops/cpu/machine.h"
#include "ops/error.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cpu {
namespace {

std::vector<int64_t> checked_indices(const Tensor& index, int64_t size) {
  const int64_t stride = index.rank() == 0 ? 0 : index.strides()[0];
  std::vector<int64_t> indices(index.size());
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    indices[i] = index.dtype() == DType::i64 ? index.data<int64_t>()[i * stride]
                                             : index.data<int32_t>()[i * stride];
    if (indices[i] < 0 || indices[i] >= size) {
      throw InvalidValues("an index is in [0, size)",
                          "index " + std::to_string(i) + " is " + std::to_string(indices[i]) +
                              " and the size is " + std::to_string(size));
    }
  }
  return indices;
}

// Copies a run of bytes for each index. A kBytes other than 0 fixes its length, which saves a call.
template <int64_t kBytes>
void gather_runs(const std::byte* from, std::byte* to, std::span<const int64_t> indices,
                 Offsets byte_strides, int64_t bytes) {
  for (int64_t index : indices) {
    std::memcpy(to, from + index * byte_strides.from, kBytes == 0 ? bytes : kBytes);
    to += byte_strides.to;
  }
}

auto gather_for(int64_t bytes) {
  switch (bytes) {
    case 1: return gather_runs<1>;
    case 2: return gather_runs<2>;
    case 4: return gather_runs<4>;
    case 8: return gather_runs<8>;
    default: return gather_runs<0>;
  }
}

class IndexSelect {
 public:
  explicit IndexSelect(const Request& request) : machine_(request.context) {
    const Tensor& x = request.inputs[0];
    const Tensor& y = request.outputs[0];
    if (x.rank() == 0) return;
    const int64_t axis = resolve_axis(request.call, x.rank());
    size_ = x.shape()[axis];
    if (x.size() == 0 || y.size() == 0) return;
    strides_ = {stride_of(x, axis), stride_of(y, axis)};
    for (int64_t i = 0; i < x.rank(); ++i) {
      if (i == axis) continue;
      const bool is_outer = y.shape()[axis] > 1 && y.strides()[i] > strides_.to;
      (is_outer ? outer_ : inner_).push({x.shape()[i], x.strides()[i], y.strides()[i]});
    }
    outer_.order_by(&Loop::to);
    inner_.order_by(&Loop::to);
  }

  void run(Tensors inputs, Tensors outputs) const {
    const std::vector<int64_t> indices = checked_indices(inputs[1], size_);
    if (outputs[0].size() == 0) return;
    const Address x = address_of(inputs[0]);
    const Address y = address_of(outputs[0]);
    const int threads = machine_.threads_for_bytes(outputs[0].size() * size_of(y.dtype));
    const int64_t parts = outer_.steps() >= 4 * threads ? 1 : threads;
    const Blocks blocks(outer_, divide_up(outer_.steps(), parts > 1 ? 1 : 4 * threads));
    parallel_for(threads, blocks.size() * parts, [&](Range tasks) {
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        const Block block = blocks[task / parts];
        const Range share = share_of(std::ssize(indices), task % parts, parts);
        for_each_step(block.loops, block.start, [&](Offsets at) {
          select(x + at.from, y + (at.to + share.begin * strides_.to),
                 std::span(indices).subspan(share.begin, share.size()));
        });
      }
    });
  }

 private:
  void select(Address from, Address to, std::span<const int64_t> indices) const {
    if (inner_.is_dense(&Loop::from) && inner_.is_dense(&Loop::to)) {
      const int64_t size = size_of(from.dtype);
      const int64_t bytes = inner_.steps() * size;
      return gather_for(bytes)(from.bytes, to.bytes, indices,
                               {strides_.from * size, strides_.to * size}, bytes);
    }
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      copy_elements(machine_.isa(), from + indices[i] * strides_.from, to + i * strides_.to,
                    inner_);
    }
  }

  Machine machine_;
  int64_t size_ = 1;
  Offsets strides_{};
  // The other axes, outside and inside the indexed one in the output's memory.
  LoopNest outer_;
  LoopNest inner_;
};

}  // namespace

Kernel prepare_index_select(const Request& request) { return make_kernel<IndexSelect>(request); }

}  // namespace opjury::ops::cpu
