#pragma once

// What a kernel may use of this computer: an instruction set, threads and caches.

#include <functional>
#include <memory>

#include "ops/cpu/kernels.h"
#include "ops/cpu/pairs/unit.h"

namespace opjury::ops::cpu {

using Tensors = std::span<const Tensor>;

class Machine {
 public:
  // Throws InvalidCall for an instruction set that is not available.
  explicit Machine(const Context& context);
  // With a PairUnit, if the context allows one and the call takes it.
  Machine(const Context& context, const Call& call);

  const Primitives& isa() const { return *isa_; }
  // Null without a PairUnit.
  const PairKernel* pair_kernel() const { return pair_kernel_; }
  bool splits_finely() const { return splits_finely_; }
  static int64_t l1_bytes();
  static int64_t l2_bytes();

  // How many threads pay off for work of about this many processor cycles.
  int threads_for(double cycles) const;
  // The same for work that is bound by moving this many bytes.
  int threads_for_bytes(int64_t bytes) const {
    return threads_for(static_cast<double>(bytes) / 16);
  }

  // The size of the blocks to cut `total` into: `preferred`, unless splitting finely.
  int64_t block_size(int64_t total, int64_t preferred) const;

 private:
  const Primitives* isa_;
  const PairKernel* pair_kernel_ = nullptr;
  int threads_;
  bool splits_finely_;
};

// Gives each thread one share of [0, count). One thread enters no parallel region. Of the
// exceptions that the shares throw, the first share's is rethrown afterwards.
void parallel_for(int threads, int64_t count, const std::function<void(Range)>& work);

// The kernel for an empty output.
inline void do_nothing(Tensors /*inputs*/, Tensors /*outputs*/) {}

// A kernel that calls `run(inputs, outputs)` on a driver, which need not be copyable.
template <class Driver, class... Arguments>
Kernel make_kernel(const Arguments&... arguments) {
  return [driver = std::make_shared<const Driver>(arguments...)](Tensors inputs, Tensors outputs) {
    driver->run(inputs, outputs);
  };
}

}  // namespace opjury::ops::cpu
