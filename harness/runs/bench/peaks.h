#pragma once

// What this machine's processors can do at best, for a benchmark to be compared with.

#include <string>
#include <vector>

#include "harness/problem/problem.h"
#include "ops/cpu/vector/primitives.h"

namespace opjury::harness {

double median_of(std::vector<double> values);

// The least that a call has to do.
struct Work {
  // Without those of padding, which need not be done.
  double multiply_adds = 0;
  // The size of a copy that reads and writes as much in all.
  int64_t copied_bytes = 0;
};

// Of a valid problem that runs.
Work work_of(const Problem& problem);

// Times a call's work in its purest form, with a thread bound to each core that the call may use.
class PeakMeter {
 public:
  // An empty `instruction_set` takes the best.
  PeakMeter(const Problem& problem, int threads, const std::string& instruction_set);

  // Multiply-adds between registers.
  double time_multiply_adds() const;
  // memcpy, between buffers that the run before it left in the caches.
  double time_copy() const;

 private:
  Work work_;
  const ops::cpu::Arithmetic& arithmetic_;
  std::vector<int> cores_;
  Tensor source_;
  Tensor destination_;
};

}  // namespace opjury::harness
