#pragma once

// Parts of the profiles of the operators on [N, C, spatial...] tensors.

#include "harness/operators/common.h"

namespace opjury::harness {

inline constexpr Role kKernel{"kernel", 5};
inline constexpr Role kChannels{"channels", 2};

// Where X's axes are. For a broken call these are guesses, and may lie outside X.
struct SpatialAxes {
  int64_t count;
  int64_t first;

  int64_t channel() const { return first - 1; }
  bool is_batched() const { return first == 2; }
};
SpatialAxes spatial_axes(const Case& test);

inline bool lacks_batch(const Case& test) { return spatial_axes(test).first == 1; }

int64_t draw_spatial_rank(Choices& choices);
int64_t draw_channels(Choices& choices);
// Adds X, usually with a batch axis.
void add_spatial_input(Choices& choices, DType dtype, int64_t channels, const Dims& sizes,
                       Case& test);

// X's batch and spatial sizes.
std::vector<Extent> spatial_extents(const Case& test);
// The same, and X's channels.
std::vector<Extent> plane_extents(const Case& test);
// With a batch axis, and without each spatial axis in turn.
std::vector<Case> simpler_spatial_forms(const Case& test);
std::vector<std::string> spatial_features(const Case& test);

std::vector<Trait> spatial_traits();
size_t batched_spatial_input(const Case& test);

// The rules on X's rank and sizes.
std::vector<Breaker> spatial_breakers();
// A spatial operator's list attribute gets one bad entry, or an entry too many or too few.
Breaker bad_entry(const char* rule, const char* attribute, int64_t per_axis, int64_t fallback,
                  Dims bad_values);
Breaker wrong_length(const char* attribute, int64_t per_axis, int64_t fallback);

}  // namespace opjury::harness
