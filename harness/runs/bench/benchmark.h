#pragma once

#include <span>
#include <string>

#include "harness/runs/campaign/recorder.h"

namespace opjury::harness {

struct BenchmarkOptions {
  int threads = 1;
  // How long each case is timed for, over all the targets.
  Seconds time{0.5};
  bool fail_fast = false;
  // One of ops::instruction_sets(), to cap every target to; or empty.
  std::string instruction_set{};
  // A target that has a Winograd variant is timed on that too.
  bool winograd = false;
};

// Checks each target's result on each case, then times those that passed, taking turns. Every
// target starts from the case's input strides and ends in the same output strides.
void run_benchmarks(std::span<const SourcedCase> entries, const BenchmarkOptions& options,
                    WorkerSet& workers, reports::Report& report, const Publishing& publishing);

}  // namespace opjury::harness
