#pragma once

// The ways to run a sliding window. They differ in what the lanes of a vector hold.

#include "ops/cpu/window/problem.h"

namespace opjury::ops::cpu {

// The driver below with the lowest estimate.
Kernel slide_fastest(const Machine& machine, const SlidingProblem& problem);

// Lanes hold the filters of a group: an implicit GEMM. It takes any convolution.
Kernel slide_across_filters(const Machine& machine, const SlidingProblem& problem);
// Whether it takes its channels two at a time.
bool multiplies_by_twos(const Machine& machine, const SlidingProblem& problem);

// Lanes hold groups: for pools, depthwise convolutions and small groups. It takes any problem.
Kernel slide_across_groups(const Machine& machine, const SlidingProblem& problem);

// Lanes hold the channels of a few whole groups. It takes convolutions whose groups have 2, 4 or 8
// channels and as many filters, and fill whole vectors between them.
Kernel slide_across_channels(const Machine& machine, const SlidingProblem& problem);

// Lanes hold neighbouring columns: for few filters in a group on wide channels-first planes. It
// takes forward convolutions whose strides and dilations are moderate.
Kernel slide_across_columns(const Machine& machine, const SlidingProblem& problem);

// Lanes hold neighbouring pixels, and the filters are a GEMM's rows: for channels-first planes that
// would take long to transpose. It takes such convolutions too, where the output's planes are
// contiguous.
Kernel slide_across_pixels(const Machine& machine, const SlidingProblem& problem);

// Lanes hold columns, for pools without indices, with a stride of 1 or 2 along a width of at least
// a vector.
Kernel slide_separably(const Machine& machine, const SlidingProblem& problem);

// Lanes hold the filters of a group, and a pair of channels each. It takes any convolution, on a
// Machine that has a PairKernel.
Kernel slide_in_pairs(const Machine& machine, const SlidingProblem& problem);

// Estimates of each driver's processor cycles: infinity for a problem that it does not take.
double cycles_across_filters(const Machine& machine, const SlidingProblem& problem);
double cycles_across_groups(const Machine& machine, const SlidingProblem& problem);
double cycles_across_channels(const Machine& machine, const SlidingProblem& problem);
double cycles_across_columns(const Machine& machine, const SlidingProblem& problem);
double cycles_across_pixels(const Machine& machine, const SlidingProblem& problem);
double cycles_separably(const Machine& machine, const SlidingProblem& problem);
// Only for a Machine that has a PairKernel.
double cycles_in_pairs(const Machine& machine, const SlidingProblem& problem);

// For the calls of `takes_winograd`. It rounds more than the others, so no estimate picks it.
Kernel slide_by_winograd(const Machine& machine, const SlidingProblem& problem);

// Without vectors, since the others compute in floats.
Kernel max_pool_of_i64(const Machine& machine, const SlidingProblem& problem);

}  // namespace opjury::ops::cpu
