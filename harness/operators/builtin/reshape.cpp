#include <algorithm>
#include <numeric>

#include "harness/operators/builtin/common.h"

namespace opjury::harness {
namespace {

// X's prime factors in their order, cut into new sizes, so that views are often possible.
Dims regroup(Choices& choices, const Dims& shape) {
  Dims factors;
  for (int64_t size : shape) {
    if (size == 0) factors.push_back(0);
    for (int64_t prime = 2; size > 1; ++prime) {
      for (; size % prime == 0; size /= prime) factors.push_back(prime);
    }
  }
  if (choices.chance(30)) std::ranges::reverse(factors);
  Dims sizes;
  for (int64_t factor : factors) {
    if (sizes.empty() || (sizes.size() < 5 && choices.chance(50))) sizes.push_back(1);
    sizes.back() *= factor;
  }
  while (sizes.size() < 7 && choices.chance(25))
    sizes.insert(sizes.begin() + choices.between(0, std::ssize(sizes)), 1);
  return sizes;
}

void draw_reshape(Choices& choices, DType dtype, Case& test) {
  draw_one_input(choices, dtype, test);
  Dims& x = test.shape(0);
  if (!x.empty() && choices.chance(5)) x[choices.below(x.size())] = 0;
  Dims shape = choices.chance(10) ? x : regroup(choices, x);
  if (!shape.empty() && choices.chance(45)) {
    const uint64_t open = choices.below(shape.size());
    if (std::ranges::count(shape, 0) == (shape[open] == 0 ? 1 : 0)) shape[open] = -1;
  }
  bool needs_allowzero = false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    needs_allowzero |= shape[axis] == 0 && (axis >= x.size() || x[axis] != 0);
  }
  const bool allowzero = needs_allowzero || choices.chance(20);
  for (size_t axis = 0; !allowzero && axis < std::min(shape.size(), x.size()); ++axis) {
    if (shape[axis] == x[axis] && choices.chance(60)) shape[axis] = 0;
  }
  test.attrs["shape"] = shape;
  choices.write_flag(test.attrs, "allowzero", allowzero);
}

Dims requested_shape(const Case& test) {
  const Dims* shape = test.find<Dims>("shape");
  return shape != nullptr ? *shape : Dims{};
}

// A size of X changes alone where -1 or 0 follows it, and else with a requested size.
std::vector<Extent> reshape_extents(const Case& test) {
  std::vector<Extent> extents = first_input_extents(test);
  const Dims shape = requested_shape(test);
  for (int64_t axis = 0; axis < rank_of(test); ++axis) {
    for (size_t entry = 0; entry < shape.size(); ++entry) {
      const int64_t size = test.shape(0)[axis];
      const int64_t shared = size > 0 && shape[entry] > 0 ? std::gcd(size, shape[entry]) : 1;
      if (shared == 1) continue;
      add_extent(extents, test, kPlainSize, {Site::size(0, axis), Site::entry("shape", entry)},
                 size / shared);
    }
  }
  return extents;
}

std::vector<Case> simpler_reshape_forms(const Case& test) {
  std::vector<Case> forms = without_each_axis(test);
  const Dims shape = requested_shape(test);
  if (test.inputs.empty()) return forms;
  const int64_t count = checked_element_count(test.shape(0)).value_or(-1);
  forms.emplace_back(test).attrs["shape"] = Dims{count};
  Dims spelled = shape;
  for (size_t entry = 0; entry < shape.size(); ++entry) {
    drop_entry(forms.emplace_back(test), "shape", entry);
    if (shape[entry] == 0 && entry < test.shape(0).size()) spelled[entry] = test.shape(0)[entry];
  }
  forms.emplace_back(test).attrs["shape"] = spelled;
  if (const auto open = std::ranges::find(spelled, -1); open != spelled.end()) {
    *open = 1;
    *open = count / std::max<int64_t>(checked_element_count(spelled).value_or(1), 1);
    forms.emplace_back(test).attrs["shape"] = spelled;
  }
  return forms;
}

std::vector<Feature> reshape_features(const Case& test) {
  const Dims shape = requested_shape(test);
  std::vector<Feature> features;
  if (std::ranges::count(shape, -1) > 0) features.push_back({"-1 in shape"});
  if (std::ranges::count(shape, 0) > 0) features.push_back({"0 in shape"});
  return features;
}

// Replaces the requested shape with one made from X's element count and rank.
Breaker bad_shape(const char* rule, bool allowzero, Dims (*shape_for)(int64_t count, size_t rank)) {
  return {rule, [=](Choices&, Case& test) {
            test.attrs = {{"shape", shape_for(element_count(test.shape(0)), test.shape(0).size())}};
            if (allowzero) test.attrs["allowzero"] = true;
            return element_count(test.shape(0)) > 0;
          }};
}

std::vector<Breaker> reshape_breakers() {
  constexpr const char* kCounts = "element counts agree";
  return {missing("shape"), bad_flag("allowzero"),
          bad_shape("only one size is -1", false,
                    [](int64_t count, size_t) {
                      return Dims{-1, count, -1};
                    }),
          bad_shape("sizes are at least -1", false,
                    [](int64_t count, size_t) {
                      return Dims{count, -2};
                    }),
          bad_shape("-1 has no zero size beside it", true,
                    [](int64_t, size_t) {
                      return Dims{0, -1};
                    }),
          bad_shape(kCounts, false, [](int64_t count, size_t) { return Dims{count + 1}; }),
          bad_shape(kCounts, false,
                    [](int64_t count, size_t) {
                      return Dims{-1, count + 1};
                    }),
          // The product wraps round to the right count.
          bad_shape("sizes are at most 2^63 - 1", false,
                    [](int64_t count, size_t) {
                      return Dims{count, 274177, 67280421310721};
                    }),
          bad_shape("a 0 copies a size that X has", false, [](int64_t count, size_t rank) {
            Dims shape(rank + 2, 1);
            shape[rank] = 0;
            shape.back() = count;
            return shape;
          })};
}

void resolve_shape(ResolvedAttributes& resolved) {
  if (resolved.outputs.empty()) return;
  resolved.values = {{"shape", *resolved.outputs[0].shape}, {"allowzero", true}};
}

}  // namespace

Operator reshape_operator() {
  const AttributeSpec shape{
      "shape", AttributeSpec::list, AttributeSpec::required, {}, {&OpjuryCall::list}};
  return {.signature = {.name = "reshape",
                        .dtypes = {kEveryDType},
                        .attributes = {shape, flag_attribute("allowzero", &OpjuryCall::allowzero)}},
          .oracle = naive::kReshape,
          .drawing = {.small = draw_reshape, .weight = 2, .breakers = reshape_breakers()},
          .editing = {reshape_extents, simpler_reshape_forms},
          .features = {reshape_features, {counted_attribute("allowzero")}},
          .resolve = resolve_shape};
}

}  // namespace opjury::harness
