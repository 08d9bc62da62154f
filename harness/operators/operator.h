#pragma once

// An operator is one value, which holds all that the harness knows of it.

#include "harness/case/choices.h"
#include "harness/case/edit.h"
#include "harness/case/structures.h"
#include "harness/operators/signature.h"
#include "oracles/naive/naive.h"
#include "oracles/naive/windows.h"

namespace opjury::harness {

template <class Result>
using OfCase = std::function<Result(const Case& test)>;

// Breaks one rule of a valid dense case by the smallest step. `rule` is the oracle's name for it.
// `apply` gives false for a case in which the rule cannot be broken alone.
struct Breaker {
  std::string rule;
  std::function<bool(Choices& choices, Case& test)> apply;
};

// How its calls are made. The generator adds layouts, large sizes and the rules that all share.
struct Drawing {
  // Sets the attributes and inputs of a small valid call whose first input has `dtype`.
  using Draw = std::function<void(Choices& choices, DType dtype, Case& test)>;

  Draw small;
  // The same in the shape of a network's layer, which is what kernels have fast paths for.
  std::optional<Draw> layer{};
  // The same for an operator that was released without, so that only later generators draw it.
  std::optional<Draw> late_layer{};
  // Its share of a campaign, beside the other operators'.
  int weight = 1;
  std::vector<Breaker> breakers{};
  // For an operator to which not all values are alike: changes a valid call's filled input. What it
  // gives is part of the fill's version.
  std::optional<std::function<void(const Case& test, size_t input, Values& values)>> adapt_fill{};
  // What to fill a valid call with, where its own fill would leave bounds so wide that zeros pass.
  // It may not ask the oracle, whose bounds can change while a released generator's cases cannot.
  OfCase<std::optional<Structure>> clearer_fill = [](const Case&) { return std::nullopt; };
  // How many times the usual work its small cases may take, where the sizes that matter need more.
  double room = 1;
};

// How a call becomes another, for shrinking and for large and nearby cases.
struct Editing {
  using Step = std::function<bool(Choices& choices, Case& test)>;

  // These two also see broken calls.
  OfCase<std::vector<Extent>> extents;
  // Calls of a simpler structure: an axis fewer, or an attribute said in a plainer way.
  OfCase<std::vector<Case>> simpler_forms = [](const Case&) { return std::vector<Case>{}; };
  // How many inputs, from the first, have a batch as axis 0: items of zeros may be put between its
  // items without changing what those give.
  OfCase<size_t> batched_inputs = [](const Case&) { return 0; };
  // An input that suits the call as one more.
  OfCase<Input> further_input = [](const Case& test) { return test.inputs.back(); };
  // Small steps to a neighbour, which give false where they do not suit. Saved seeds count on the
  // first to make a choice even then.
  Step step_attribute = [](Choices& choices, Case&) { return choices.below(1) > 0; };
  Step regroup = [](Choices&, Case&) { return false; };
  // For an operator with inputs that follow from the rest of a call: brings them into step after an
  // edit. False where that cannot be done.
  std::function<bool(Case& test)> settle = [](Case&) { return true; };
};

// Something about a valid call that a failure may need, and how a finding then says so.
struct Feature {
  std::string name;
  std::string phrase = name;
};

// A valid call that runs, with what several counted features ask about.
struct CallFacts {
  const Case& test;
  naive::Geometry geometry;  // of a sliding window
  int64_t largest_extent;    // the number of inputs is one
};

// A feature whose pairs with the others a report counts.
struct CountedFeature {
  std::string name;
  std::function<bool(const CallFacts& facts)> holds;
  // No call has two features of one group, or one and another that it excludes by name or group.
  std::string group{};
  std::vector<std::string> excludes{};
};

// Its features, beyond the attributes, layouts and sizes that every operator has.
struct OwnFeatures {
  OfCase<std::vector<Feature>> of_call = [](const Case&) { return std::vector<Feature>{}; };
  std::vector<CountedFeature> counted{};
  // The counted features of all operators that its calls cannot have.
  std::vector<std::string> impossible{};
};

// Where the first input's axes are. For a broken call these are guesses, and may lie outside it.
struct SpatialAxes {
  int64_t count;
  int64_t first;

  int64_t channel() const { return first - 1; }
  bool is_batched() const { return first == 2; }
  bool lacks_batch() const { return first == 1; }
};

// It takes [N, C, spatial...] or [C, spatial...] tensors.
struct Spatial {
  OfCase<SpatialAxes> axes;
};

// It slides a window over those.
struct SlidingWindow {
  std::function<naive::Geometry(const naive::Checker& check)> geometry;
  // The windows belong to the input's positions, and lie on the output.
  bool is_transposed = false;
  // The attribute by which a call may state its output's spatial sizes, if there is one.
  std::string stated_sizes{};
};

// Each output element is a sum of products of its data and its weights.
struct SumOfProducts {
  // The most terms in one, for a valid call.
  OfCase<int64_t> length;
};

// A call's attributes as a plugin gets them: with defaults filled in, and axes counted from 0.
struct ResolvedAttributes {
  const Case& test;
  std::span<const TensorSpec> outputs;  // none for an invalid call
  bool is_validated;                    // the plugin will check what it gets
  Attributes values{};
};

class Check;

struct Operator {
  Signature signature;
  naive::Oracle oracle;
  Drawing drawing;
  Editing editing;
  OwnFeatures features{};

  // What kind of operator it is. It may be none of these.
  std::optional<Spatial> spatial{};
  std::optional<SlidingWindow> window{};
  std::optional<SumOfProducts> products{};
  // Its reference is a Python function, and only a kernel that was given with it takes its calls.
  std::shared_ptr<Check> check{};

  // How a finding shows a valid call.
  OfCase<std::string> line = case_line;

  // Works out the values that follow from others, and erases those that it has worked in. Throws
  // InvalidCall or Unsupported where no values say what the call does.
  std::function<void(ResolvedAttributes& resolved)> resolve = [](ResolvedAttributes&) {};
  // The operators that a benchmark's means take together with this one.
  std::string family = signature.name;
  // One of the first twenty. Another is in a run only where --op or a target names it, so that
  // adding an operator changes no seed's cases, and no conformance report.
  bool is_core = false;
  // Libraries commonly let its first output overwrite its first input.
  bool may_run_in_place = false;

  const std::string& name() const { return signature.name; }
  bool takes(DType dtype) const { return signature.dtypes.front().contains(dtype); }
};

}  // namespace opjury::harness
