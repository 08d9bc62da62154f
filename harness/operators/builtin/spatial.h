#pragma once

// Parts of the definitions of the operators on [N, C, spatial...] tensors.

#include "harness/operators/builtin/common.h"

namespace opjury::harness {

inline constexpr ExtentRole kKernel{"kernel", 5, ExtentRole::window};
inline constexpr ExtentRole kChannels{"channels", 2, ExtentRole::width};

// A list with an entry for each spatial axis, and the entry that changes nothing.
AttributeSpec by_axis(const char* name, AttributeSpec::Presence presence, int64_t usual,
                      std::vector<PluginField> fields = {}, const char* phrase = "");
AttributeSpec pads_attribute(AttributeSpec::Presence presence);
// Such a list, written out with its default if the case left it out.
Dims& list_attribute(Case& test, const char* name);

// An operator with the features and the rules on X that all of these have.
Operator spatial_operator(Signature signature, naive::Oracle oracle, Drawing drawing);

SpatialAxes spatial_axes(const Case& test);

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
std::vector<Feature> spatial_features(const Case& test);

// A list by spatial axis gets one bad entry, or an entry too many or too few.
Breaker bad_entry(const char* rule, const char* attribute, Dims bad_values);
Breaker wrong_length(const char* attribute);

}  // namespace opjury::harness
