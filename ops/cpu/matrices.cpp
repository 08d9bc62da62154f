#include "ops/cpu/matrices.h"

#include <vector>

#include "ops/cpu/copy.h"

namespace opjury::ops::cpu {
namespace {

// One matrix or vector of a batch at a time, as real numbers in column-major order.
class BatchItem {
 public:
  BatchItem(const Primitives& isa, const Tensor& tensor, int64_t batch_rank)
      : tensor_(tensor),
        batch_rank_(batch_rank),
        parts_(is_complex(tensor.dtype()) ? 2 : 1),
        loops_(item_loops()),
        buffer_(isa, &Loop::from, DType::f64, loops_.steps()) {}

  Address read(int64_t index) { return buffer_.read(start(index), loops_); }
  Address place(int64_t index) { return buffer_.place(start(index), loops_); }
  void write_back(int64_t index) const { buffer_.write_back(start(index), loops_); }

 private:
  LoopNest item_loops() const {
    LoopNest loops;
    for (int64_t axis = tensor_.rank() - 1; axis >= batch_rank_; --axis) {
      loops.push({tensor_.shape()[axis], stride_of(tensor_, axis) * parts_, 0});
    }
    loops.push({parts_, 1, 0});
    return loops;
  }

  Address start(int64_t index) const {
    int64_t offset = 0;
    for (int64_t axis = batch_rank_ - 1; axis >= 0; index /= tensor_.shape()[axis--]) {
      offset += index % tensor_.shape()[axis] * tensor_.strides()[axis];
    }
    return Address{tensor_.bytes(), real_dtype(tensor_.dtype())} + offset * parts_;
  }

  const Tensor& tensor_;
  int64_t batch_rank_;
  int64_t parts_;
  LoopNest loops_;
  RowBuffer buffer_;
};

}  // namespace

Kernel solve_each_matrix(const Request& request, const MatrixSolver& solve) {
  const Machine machine(request.context);
  const Tensor& x = request.inputs[0];
  if (x.size() == 0) return do_nothing;
  const int64_t n = x.shape().back();
  const int64_t batch_rank = x.rank() - 2;
  const int64_t count = x.size() / (n * n);
  const int threads =
      machine.threads_for(static_cast<double>(x.size()) * static_cast<double>(n + 50));
  return [=](Tensors inputs, Tensors outputs) {
    parallel_for(threads, count, [&](Range range) {
      BatchItem matrix(machine.isa(), inputs[0], batch_rank);
      std::vector<BatchItem> results;
      results.reserve(outputs.size());
      for (const Tensor& output : outputs) results.emplace_back(machine.isa(), output, batch_rank);
      std::vector<void*> places(results.size());
      for (int64_t index = range.begin; index < range.end; ++index) {
        for (size_t i = 0; i < results.size(); ++i) places[i] = results[i].place(index).bytes;
        solve(n, matrix.read(index).bytes, places);
        for (const BatchItem& result : results) result.write_back(index);
      }
    });
  };
}

}  // namespace opjury::ops::cpu
