// inverse and eigh.

#include "ops/cuda/device/matrices.h"

#include <fmt/core.h>

#include "ops/cuda/kernels.h"
#include "ops/cuda/loops.h"
#include "ops/cuda/queue.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cuda {
namespace {

MatrixBatch matrices_in(const Tensor& tensor) {
  return {tensor.bytes(), tensor.strides()[tensor.rank() - 2], tensor.strides().back()};
}

// The job's scratch memory lives as long as `scratch`.
MatrixJob matrix_job(const Tensor& x, const Tensor& result, const Dims& eigenvalue_strides,
                     const Queue& queue, Memory& scratch) {
  constexpr int64_t kMostScratchBytes = 1 << 28;
  const Dims batch(x.shape().begin(), x.shape().end() - 2);
  MatrixJob job{.dtype = x.dtype(),
                .n = x.shape().back(),
                .x = matrices_in(x),
                .result = matrices_in(result),
                .batch = walk_of(simplified(
                    loops_over(batch, x.strides(), result.strides(), eigenvalue_strides)))};
  const int64_t bytes =
      job.scratch_entries() * size_of(is_complex(x.dtype()) ? DType::c128 : DType::f64);
  const int64_t most_blocks = queue.split_finely ? 2 : 4096;
  job.blocks =
      std::clamp<int64_t>(kMostScratchBytes / bytes, 1, std::min(job.batch.steps, most_blocks));
  scratch = queue.scratch(job.blocks * bytes);
  job.scratch = scratch.get();
  return job;
}

}  // namespace

Kernel prepare_inverse(const Request& request) {
  return [queue = Queue(request.context)](Tensors inputs, Tensors outputs) {
    Memory scratch;
    MatrixJob job = matrix_job(inputs[0], outputs[0], {}, queue, scratch);
    const FirstFault fault(queue);
    job.fault = fault.address();
    launch_inverse(job, queue.stream);
    if (const std::optional<int64_t> line = fault.position()) {
      throw InvalidValues(
          "a matrix has no zero row or column",
          fmt::format("{} {} is zero", *line / job.n % 2 == 0 ? "row" : "column", *line % job.n));
    }
  };
}

Kernel prepare_eigh(const Request& request) {
  const bool reads_upper = resolve_eigh(request.call) == Triangle::upper;
  return [reads_upper, queue = Queue(request.context)](Tensors inputs, Tensors outputs) {
    Memory scratch;
    MatrixJob job = matrix_job(inputs[0], outputs[1], outputs[0].strides(), queue, scratch);
    job.reads_upper = reads_upper;
    job.eigenvalues = {outputs[0].bytes(), 0, outputs[0].strides().back()};
    launch_eigh(job, queue.stream);
  };
}

}  // namespace opjury::ops::cuda
