// dot, reduce_max, reduce_min, var_mean and global averages.

#include "ops/cuda/reduce.h"

#include <bit>

#include "ops/cuda/device/reduce.h"
#include "ops/cuda/loops.h"
#include "ops/cuda/queue.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cuda {
namespace {

// Enough to fill a large GPU.
constexpr int64_t kThreadsWanted = 1 << 17;

struct ReducedLoops {
  Loops kept;
  Loops terms;
  double count = 1;  // of terms
};

// `result` has X's rank if `keeps_axes`.
ReducedLoops split_axes(const Tensor& x, const std::vector<bool>& reduced, const Tensor& result,
                        bool keeps_axes) {
  ReducedLoops loops;
  for (int64_t axis = 0, result_axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape()[axis];
    const int64_t stride = x.size() == 0 ? 0 : x.strides()[axis];
    if (reduced[axis]) {
      loops.terms.push_back({size, {stride}});
    } else {
      loops.kept.push_back({size, {stride, result.strides()[result_axis]}});
    }
    if (keeps_axes || !reduced[axis]) ++result_axis;
  }
  const int64_t count = x.size() / result.size();
  loops.count = static_cast<double>(count);
  return loops;
}

// A group's lanes share a row of terms where rows are contiguous. Otherwise neighbouring threads
// take neighbouring outputs.
void deal_out_terms(Reduction& job, const Loops& kept, const Loops& terms, bool split_finely) {
  const int64_t outputs = job.outputs.value();
  const int64_t steps = job.terms.steps;
  if (outputs < kWarp || terms[0].strides[0] < kept[0].strides[0]) {
    const uint64_t lanes = std::clamp<int64_t>(steps / 4, 1, kWarp);
    job.lanes = static_cast<int>(std::bit_floor(lanes));
  }
  const int64_t fewest_steps = split_finely ? 2 : 32;
  job.parts = static_cast<int>(std::max<int64_t>(
      1, std::min(kThreadsWanted / (outputs * job.lanes), steps / (job.lanes * fewest_steps))));
}

// `job` has the operation and its addresses.
void run_reduction(Reduction job, const Loops& kept, const Loops& all_terms, const Queue& queue) {
  const Loops terms = simplified(all_terms);
  const auto lanes = static_cast<int>(kVectorBytes / size_of(job.dtype));
  const auto keeps_alignment = [&](const Loop& loop) { return loop.strides[0] % lanes == 0; };
  const bool is_wide = has_vectors(terms, job.y != nullptr ? 2 : 1, lanes) &&
                       std::ranges::all_of(kept, keeps_alignment) && are_aligned({job.x, job.y});
  job.kept = walk_of(kept);
  job.terms = walk_of(terms, is_wide ? lanes : 1);
  job.outputs = Divisor(job.kept.steps);
  deal_out_terms(job, kept, terms, queue.split_finely);
  if (job.parts == 1) return launch(job, queue.stream);

  const Memory partials = queue.scratch(job.kept.steps * job.parts * kTotalBytes);
  job.partials = partials.get();
  launch(job, queue.stream);
  job.combines = true;
  job.lanes = static_cast<int>(std::bit_floor<unsigned>(std::min(job.parts, kWarp)));
  launch(job, queue.stream);
}

Kernel prepare_reduction(const Request& request, ReduceOp op, const ReducedLoops& loops) {
  return [op, loops, queue = Queue(request.context)](Tensors inputs, Tensors outputs) {
    run_reduction({.op = op,
                   .dtype = inputs[0].dtype(),
                   .divisor = op == ReduceOp::sum ? loops.count : 1,
                   .x = inputs[0].bytes(),
                   .y = op == ReduceOp::products ? inputs[1].bytes() : nullptr,
                   .result = outputs[0].bytes()},
                  simplified(loops.kept), loops.terms, queue);
  };
}

Kernel prepare_extreme(const Request& request, ReduceOp op) {
  const Tensor& x = request.inputs[0];
  return prepare_reduction(request, op, {.terms = loops_over(x.shape(), x.strides())});
}

}  // namespace

Kernel prepare_dot(const Request& request) {
  const Tensor& a = request.inputs[0];
  return prepare_reduction(
      request, ReduceOp::products,
      {.terms = loops_over(a.shape(), a.strides(), request.inputs[1].strides())});
}

Kernel prepare_reduce_max(const Request& request) {
  return prepare_extreme(request, ReduceOp::maximum);
}

Kernel prepare_reduce_min(const Request& request) {
  return prepare_extreme(request, ReduceOp::minimum);
}

Kernel prepare_global_average(const Request& request, int64_t spatial_axes) {
  const Tensor& x = request.inputs[0];
  std::vector<bool> reduced(x.rank() - spatial_axes, false);
  reduced.resize(x.rank(), true);
  return prepare_reduction(request, ReduceOp::sum,
                           split_axes(x, reduced, request.outputs[0], true));
}

// Two passes: the mean, then the deviations from it.
Kernel prepare_var_mean(const Request& request) {
  const VarMeanProblem problem = resolve_var_mean(request.call);
  const auto loops_to = [&](const Tensor& result) {
    return split_axes(request.inputs[0], problem.reduced, result, problem.keepdims);
  };
  // The passes must number the outputs alike, so their loops are ordered and merged together.
  ReducedLoops loops = loops_to(request.outputs[1]);
  const Loops to_variance = loops_to(request.outputs[0]).kept;
  for (size_t i = 0; i < to_variance.size(); ++i)
    loops.kept[i].strides[2] = to_variance[i].strides[1];
  const Loops first = simplified(loops.kept);
  Loops second = first;
  for (Loop& loop : second) loop.strides[1] = loop.strides[2];

  const double divisor = std::max(0.0, loops.count - problem.correction);
  return [=, queue = Queue(request.context)](Tensors inputs, Tensors outputs) {
    const Memory centres = queue.scratch(outputs[0].size() * kTotalBytes);
    const auto pass = [&](ReduceOp op, double by, const Tensor& result, const Loops& kept) {
      run_reduction(
          {op, inputs[0].dtype(), by, inputs[0].bytes(), nullptr, result.bytes(), centres.get()},
          kept, loops.terms, queue);
    };
    pass(ReduceOp::sum, loops.count, outputs[1], first);
    pass(ReduceOp::deviations, divisor, outputs[0], second);
  };
}

}  // namespace opjury::ops::cuda
