// var_mean in two passes, in f64 for every dtype. The real and imaginary parts of complex data are
// reduced one after the other, and their variances added.

#include <vector>

#include "ops/cpu/copy.h"
#include "ops/cpu/machine.h"
#include "ops/infer/problems.h"

namespace opjury::ops::cpu {
namespace {

class VarMean {
 public:
  VarMean(const Request& request, const Machine& machine) : machine_(machine) {
    const VarMeanProblem problem = resolve_var_mean(request.call);
    const Tensor& x = request.inputs[0];
    parts_ = is_complex(x.dtype()) ? 2 : 1;
    // Kept axes in the order of X's memory, each with its axis in the outputs.
    for (int64_t axis : axis_order(x.strides())) {
      const int64_t size = x.shape()[axis];
      if (size == 1 || (x.size() == 0 && problem.reduced[axis])) continue;
      const int64_t stride = x.size() == 0 ? 0 : x.strides()[axis] * parts_;
      if (problem.reduced[axis]) {
        reduced_.push({size, stride, 0});
        continue;
      }
      const int64_t kept = problem.keepdims ? axis
                                            : std::count(problem.reduced.begin(),
                                                         problem.reduced.begin() + axis, false);
      to_variance_.push({size, stride, request.outputs[0].strides()[kept]});
      to_mean_.push({size, stride, request.outputs[1].strides()[kept] * parts_});
    }
    reduced_.order_by(&Loop::from);
    count_ = x.size() == 0 ? 0 : reduced_.steps();
    divisor_ = std::max(0.0, static_cast<double>(count_) - problem.correction);
    const Loop kept_inner = LoopNest(to_mean_).take_innermost();
    const bool keeps_innermost = kept_inner.from < LoopNest(reduced_).take_innermost().from;
    lanes_are_outputs_ = count_ < 16 || (keeps_innermost && kept_inner.size >= 8);
    threads_ = machine.threads_for(static_cast<double>(x.size() * parts_));
  }

  void run(Tensors inputs, Tensors outputs) const {
    const int64_t width = machine_.block_size(
        to_mean_.steps(), lanes_are_outputs_ ? 256 : std::max<int64_t>(8, kRowElements / count_));
    const Blocks variances(to_variance_, width);
    const Blocks means(to_mean_, width);
    const Blocks terms(reduced_, machine_.block_size(count_, kRowElements / means.largest()));
    // Threads share the outputs or, where those are few, the terms of each.
    const bool shares_terms = means.size() < threads_;
    parallel_for(shares_terms ? 1 : threads_, means.size(), [&](Range range) {
      for (int64_t i = range.begin; i < range.end; ++i) {
        reduce(inputs[0], terms, shares_terms ? threads_ : 1, variances[i], means[i], outputs);
      }
    });
  }

 private:
  static Address real_address(const Tensor& tensor) {
    return {tensor.bytes(), real_dtype(tensor.dtype())};
  }

  void reduce(const Tensor& x, const Blocks& terms, int threads, const Block& variance,
              const Block& mean, Tensors outputs) const {
    const int64_t width = mean.loops.steps();
    const auto count = static_cast<double>(count_);
    std::vector<double> variances(width);
    for (int64_t part = 0; part < parts_; ++part) {
      const Address from = real_address(x) + (count_ == 0 ? 0 : mean.start.from + part);
      std::vector<double> centres(width);
      const std::vector<double> sums = moments(from, mean.loops, terms, threads, centres);
      for (int64_t i = 0; i < width; ++i) centres[i] = sums[i] / count;
      const std::vector<double> deviations = moments(from, mean.loops, terms, threads, centres);
      for (int64_t i = 0; i < width; ++i) {
        // The deviations' own sum takes out the error of the mean.
        const double squares = deviations[width + i];
        const double excess = deviations[i] / count * deviations[i];
        variances[i] += std::isfinite(squares) ? std::max(squares - excess, 0.0) : squares;
      }
      write(centres, real_address(outputs[1]) + part, mean);
    }
    for (double& sum : variances) sum /= divisor_;
    write(variances, address_of(outputs[0]), variance);
  }

  void write(std::vector<double>& values, Address output, const Block& block) const {
    copy_elements(machine_.isa(), address_of(values.data()), output + block.start.to,
                  LoopNest(block.loops).make_dense(&Loop::from));
  }

  // For a block of outputs: the sums of the deviations from `centres`, then those of their squares.
  std::vector<double> moments(Address x, const LoopNest& kept, const Blocks& terms, int threads,
                              const std::vector<double>& centres) const {
    const int64_t size = 2 * std::ssize(centres);
    std::vector<double> totals(threads * size);
    if (count_ == 0) return totals;
    parallel_for(threads, threads, [&](Range shares) {
      for (int64_t share = shares.begin; share < shares.end; ++share) {
        add_moments(x, kept, terms, share_of(terms.size(), share, threads), centres,
                    &totals[share * size]);
      }
    });
    for (int64_t i = size; i < std::ssize(totals); ++i) totals[i % size] += totals[i];
    return totals;
  }

  void add_moments(Address x, const LoopNest& kept, const Blocks& terms, Range range,
                   const std::vector<double>& centres, double* sums) const {
    const Primitives& isa = machine_.isa();
    const int64_t width = std::ssize(centres);
    double* squares = sums + width;
    RowBuffer buffer(isa, &Loop::from, DType::f64, width * terms.largest());
    for (int64_t i = range.begin; i < range.end; ++i) {
      const Block block = terms[i];
      const int64_t count = block.loops.steps();
      LoopNest loops = lanes_are_outputs_ ? block.loops : kept;
      loops.append(lanes_are_outputs_ ? kept : block.loops);
      const double* rows = buffer.read(x + block.start.from, loops).as<double>();
      if (lanes_are_outputs_) {
        for (int64_t row = 0; row < count; ++row) {
          isa.add_moments(rows + row * width, width, centres.data(), sums, squares);
        }
        continue;
      }
      for (int64_t row = 0; row < width; ++row) {
        const Moments found = isa.row_moments(rows + row * count, count, centres[row]);
        sums[row] += found.sum;
        squares[row] += found.squares;
      }
    }
  }

  Machine machine_;
  int threads_;
  // Real numbers in an element. Strides of X and the mean count these.
  int64_t parts_;
  LoopNest reduced_;
  LoopNest to_variance_;
  LoopNest to_mean_;
  int64_t count_;
  double divisor_;
  // Whether a vector holds one term of several outputs, or several terms of one.
  bool lanes_are_outputs_;
};

}  // namespace

Kernel prepare_var_mean(const Request& request) {
  const Machine machine(request.context);
  if (request.outputs[0].size() == 0) return do_nothing;
  return make_kernel<VarMean>(request, machine);
}

}  // namespace opjury::ops::cpu
