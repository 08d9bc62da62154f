#include "harness/sources/generate/pair_coverage.h"

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/problem/features.h"

namespace opjury::harness {

namespace {

constexpr int64_t kLongExtent = 128;

bool is_empty(const CallFacts& facts) { return element_count(facts.test.shape(0)) == 0; }

std::vector<CountedFeature> make_common_features() {
  std::vector<CountedFeature> features;
  features.reserve(FeatureBits().size());
  for (DType dtype : kAllDTypes) {
    features.push_back({std::string(name_of(dtype)),
                        [=](const CallFacts& facts) { return facts.test.dtype() == dtype; },
                        "dtype"});
  }
  for (const auto& [name, kind] : {std::pair("exact fill", FillKind::exact),
                                   {"real fill", FillKind::real},
                                   {"special fill", FillKind::special}})
    features.push_back(
        {name, [kind = kind](const CallFacts& facts) { return facts.test.fill.kind == kind; },
         "fill"});
  for (const char* name : {"channels-last input", "permuted input", "gapped input",
                           "overlapping input", "odd size-1 strides"}) {
    const auto holds = [=](const CallFacts& facts) {
      return !is_empty(facts) && layout_name(facts.test.inputs[0].spec) == name;
    };
    features.push_back({name, holds, "layout"});
  }
  features.insert(
      features.end(),
      {{"empty input", is_empty, "layout"},
       {"later input strided",
        [](const CallFacts& facts) {
          return std::any_of(facts.test.inputs.begin() + 1, facts.test.inputs.end(),
                             [](const Input& input) { return !input.spec.strides.empty(); });
        }},
       {"out", [](const CallFacts& facts) { return facts.test.out.has_value(); }},
       {"offset buffers", [](const CallFacts& facts) { return facts.test.execution.offset > 0; }},
       {"threads", [](const CallFacts& facts) { return facts.test.execution.threads > 1; }},
       {"earlier calls", [](const CallFacts& facts) { return !facts.test.history.empty(); }},
       {"long extent",
        [](const CallFacts& facts) { return facts.largest_extent >= kLongExtent; }}});
  return features;
}

// The operator's own, and then those of all operators.
template <class Visit>
void for_each_counted(const Operator& op, Visit&& visit) {
  static const std::vector<CountedFeature> kCommon = make_common_features();
  for (const auto* features : {&op.features.counted, &kCommon})
    std::ranges::for_each(*features, visit);
}

bool are_exclusive(const CountedFeature& a, const CountedFeature& b) {
  const auto excludes = [](const CountedFeature& one, const CountedFeature& other) {
    return std::ranges::count(one.excludes, other.name) +
               std::ranges::count(one.excludes, other.group) >
           0;
  };
  return &a != &b && ((!a.group.empty() && a.group == b.group) || excludes(a, b) || excludes(b, a));
}

bool can_occur(const CountedFeature& feature, const Operator& op, const Scope& scope) {
  if (std::ranges::count(op.features.impossible, feature.name) > 0 ||
      (op.signature.most_inputs() == 1 && feature.name == "later input strided"))
    return false;
  if (feature.group == "dtype") {
    const DType dtype = parse_dtype(feature.name).value();
    return op.takes(dtype) && scope.dtypes.contains(dtype);
  }
  if (feature.name == "out") return scope.out_buffers;
  if (scope.layouts.contains(Layout::strided) || feature.name == "empty input") return true;
  if (feature.name == "channels-last input") return scope.layouts.contains(Layout::channels_last);
  return feature.group != "layout" && feature.name != "later input strided";
}

}  // namespace

FeatureBits counted_features_of(const Case& test) {
  FeatureBits held;
  const Operator& op = operator_of(test);
  CallFacts facts{test, op.window ? geometry_of(test.call()) : naive::Geometry{},
                  std::ssize(test.inputs)};
  for (const Extent& extent : extents_of(test))
    facts.largest_extent = std::max(facts.largest_extent, extent.value);
  size_t next = 0;
  for_each_counted(op,
                   [&](const CountedFeature& feature) { held.set(next++, feature.holds(facts)); });
  return held;
}

const Dims& PairCounter::rows_of(const std::string& op) {
  const auto [found, is_new] = rows_.try_emplace(op);
  Dims& rows = found->second;
  if (!is_new) return rows;
  reports::FeaturePairs fresh;
  std::vector<const CountedFeature*> kept;
  for_each_counted(operator_named(op), [&](const CountedFeature& feature) {
    rows.push_back(can_occur(feature, operator_named(op), scope_) ? std::ssize(kept) : -1);
    if (rows.back() < 0) return;
    kept.push_back(&feature);
    fresh.features.push_back(feature.name);
    Dims& row = fresh.counts.emplace_back();
    for (const CountedFeature* other : kept)
      row.push_back(are_exclusive(feature, *other) ? reports::FeaturePairs::kExclusive : 0);
  });
  // A resumed run goes on with the table that it has.
  if (coverage_[op].features != fresh.features) coverage_[op] = std::move(fresh);
  return rows;
}

void PairCounter::count(const std::string& op, const FeatureBits& features) {
  if (features.none()) return;
  const Dims& rows = rows_of(op);
  std::vector<Dims>& counts = coverage_.at(op).counts;
  Dims held;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!features[i] || rows[i] < 0) continue;
    held.push_back(rows[i]);
    for (int64_t column : held) {
      int64_t& pair = counts[rows[i]][column];
      pair = std::max<int64_t>(pair, 0) + 1;
    }
  }
}

}  // namespace opjury::harness
