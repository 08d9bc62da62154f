#pragma once

// What the harness knows of each operator: how to draw its calls, break them, fill their inputs and
// make them smaller. Each profile has a file of its own in this folder.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/case/edit.h"
#include "harness/generate/choices.h"
#include "oracles/naive/windows.h"

namespace opjury::harness {

// Breaks one rule of a valid dense case by the smallest step. `rule` is the naive oracle's name
// for it. `apply` gives false for a case in which the rule cannot be broken alone.
struct Breaker {
  std::string rule;
  std::function<bool(Choices& choices, Case& test)> apply;
};

// A valid call that runs, with what several traits ask about.
struct Facts {
  const Case& test;
  naive::Geometry geometry;  // of a sliding window
  int64_t largest_extent;    // the number of inputs is one
};

// A feature whose pairs with the others a report counts.
struct Trait {
  std::string name;
  std::function<bool(const Facts& facts)> holds;
  // No call has two traits of one group, or a trait and one that it excludes, by name or by group.
  std::string group{};
  std::vector<std::string> excludes{};
};

struct Profile {
  std::string_view name;
  DTypeSet dtypes;
  // Its share of a campaign, beside the other operators'.
  int weight = 1;
  size_t fewest_inputs = 1;
  size_t most_inputs = 1;
  bool inputs_share_dtype = true;
  size_t outputs = 1;  // without those that an attribute asks for
  // The optional attributes, each with its default or that of its entries; 0 where it has none.
  Attributes defaults{};
  // The names of the enums' values, in their usual letter case.
  std::span<const std::string_view> enum_names{};

  // Sets the attributes and inputs of a small valid call whose first input has `dtype`.
  void (*draw)(Choices& choices, DType dtype, Case& test) = nullptr;
  // The same in the shape of a network's layer, which is what kernels have fast paths for.
  // Optional.
  void (*draw_layer)(Choices& choices, DType dtype, Case& test) = nullptr;
  // The rules that are this operator's own. The generator adds those that all operators share.
  std::vector<Breaker> breakers{};

  // Its own traits, and those of all operators that its calls cannot have.
  std::vector<Trait> traits{};
  std::vector<std::string> lacked_traits{};

  // These also see broken calls.
  std::vector<Extent> (*extents)(const Case& test) = nullptr;
  // Calls of a simpler structure: an axis fewer, or an attribute said in a plainer way.
  std::vector<Case> (*simpler_forms)(const Case& test) = nullptr;
  // Only for the operators on [N, C, spatial...] tensors, and those that slide a window over them.
  bool (*is_unbatched)(const Case& test) = nullptr;
  naive::Geometry (*geometry)(const Call& call) = nullptr;

  // These see only valid calls.
  // What a failure may need beyond attributes, layouts and sizes.
  std::vector<std::string> (*features)(const Case& test) = nullptr;
  // For a sum of products: the most terms in one output.
  int64_t (*sum_length)(const Case& test) = nullptr;
  // How many inputs, from the first, have a batch as axis 0: items of zeros may be put between its
  // items without changing what those give.
  size_t (*batched_inputs)(const Case& test) = nullptr;
  // Turns an input's filled values into ones that the operator takes. Part of the fill's version.
  void (*adapt_fill)(const Case& test, size_t input, Values& values) = nullptr;
};

std::span<const Profile> profiles();

// Throws BadInput for a name that is no operator.
const Profile& profile_of(std::string_view op);

Profile conv_profile();
Profile conv_transpose_profile();
Profile max_pool_profile();
Profile avg_pool_profile();
Profile adaptive_avg_pool_profile();
Profile concat_profile();
Profile stack_profile();
Profile gemm_profile();
Profile dot_profile();
Profile activation_profile();
Profile abs_profile();
Profile reshape_profile();
Profile index_select_profile();
Profile reflection_pad_profile();
Profile reduce_max_profile();
Profile reduce_min_profile();
Profile var_mean_profile();
Profile inverse_profile();
Profile eigh_profile();
Profile bernoulli_profile();

}  // namespace opjury::harness
