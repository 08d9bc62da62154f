#include "harness/generate/pair_coverage.h"

#include <algorithm>

#include "harness/operators/profile.h"
#include "harness/shrink/features.h"

namespace opjury::harness {

namespace {

constexpr int64_t kLongExtent = 128;

bool is_empty(const Facts& facts) { return element_count(facts.test.shape(0)) == 0; }

std::vector<Trait> common_traits(const Profile& profile) {
  std::vector<Trait> traits;
  for (DType dtype : kAllDTypes) {
    if (profile.dtypes.contains(dtype))
      traits.push_back({std::string(name_of(dtype)),
                        [=](const Facts& facts) { return facts.test.dtype() == dtype; }, "dtype"});
  }
  for (const auto& [name, kind] : {std::pair("exact fill", FillKind::exact),
                                   {"real fill", FillKind::real},
                                   {"special fill", FillKind::special}})
    traits.push_back(
        {name, [kind = kind](const Facts& facts) { return facts.test.fill.kind == kind; }, "fill"});
  for (const char* name : {"channels-last input", "permuted input", "gapped input",
                           "overlapping input", "odd size-1 strides"}) {
    const auto holds = [=](const Facts& facts) {
      return !is_empty(facts) && layout_name(facts.test.inputs[0].spec) == name;
    };
    traits.push_back({name, holds, "layout"});
  }
  traits.insert(
      traits.end(),
      {{"empty input", is_empty, "layout"},
       {"later input strided",
        [](const Facts& facts) {
          return std::any_of(facts.test.inputs.begin() + 1, facts.test.inputs.end(),
                             [](const Input& input) { return !input.spec.strides.empty(); });
        }},
       {"out", [](const Facts& facts) { return facts.test.out.has_value(); }},
       {"offset buffers", [](const Facts& facts) { return facts.test.execution.offset > 0; }},
       {"threads", [](const Facts& facts) { return facts.test.execution.threads > 1; }},
       {"earlier calls", [](const Facts& facts) { return !facts.test.history.empty(); }},
       {"long extent", [](const Facts& facts) { return facts.largest_extent >= kLongExtent; }}});
  std::erase_if(traits, [&](const Trait& trait) {
    return std::ranges::count(profile.lacked_traits, trait.name) > 0 ||
           (profile.most_inputs == 1 && trait.name == "later input strided");
  });
  return traits;
}

const std::vector<Trait>& all_traits(const std::string& op) {
  static const auto kTraits = [] {
    std::map<std::string_view, std::vector<Trait>> by_op;
    for (const Profile& profile : profiles()) {
      std::vector<Trait>& traits = by_op[profile.name] = profile.traits;
      for (Trait& trait : common_traits(profile)) traits.push_back(std::move(trait));
    }
    return by_op;
  }();
  return kTraits.at(op);
}

bool are_exclusive(const Trait& a, const Trait& b) {
  const auto excludes = [](const Trait& one, const Trait& other) {
    return std::ranges::count(one.excludes, other.name) +
               std::ranges::count(one.excludes, other.group) >
           0;
  };
  return &a != &b && ((!a.group.empty() && a.group == b.group) || excludes(a, b) || excludes(b, a));
}

bool is_in_scope(const Trait& trait, const Scope& scope) {
  if (trait.group == "dtype") {
    return std::ranges::any_of(kAllDTypes, [&](DType dtype) {
      return name_of(dtype) == trait.name && scope.dtypes.contains(dtype);
    });
  }
  if (trait.name == "out") return scope.out_buffers;
  if (scope.layouts.contains(Layout::strided) || trait.name == "empty input") return true;
  if (trait.name == "channels-last input") return scope.layouts.contains(Layout::channels_last);
  return trait.group != "layout" && trait.name != "later input strided";
}

}  // namespace

TraitSet traits_of(const Case& test) {
  TraitSet held;
  const Profile& profile = profile_of(test.op);
  Facts facts{test, profile.geometry != nullptr ? profile.geometry(test.call()) : naive::Geometry{},
              std::ssize(test.inputs)};
  for (const Extent& extent : profile.extents(test))
    facts.largest_extent = std::max(facts.largest_extent, extent.value);
  const std::vector<Trait>& traits = all_traits(test.op);
  for (size_t i = 0; i < traits.size(); ++i) held.set(i, traits[i].holds(facts));
  return held;
}

const Dims& PairCounter::rows_of(const std::string& op) {
  const auto [found, is_new] = rows_.try_emplace(op);
  Dims& rows = found->second;
  if (!is_new) return rows;
  reports::FeaturePairs fresh;
  std::vector<const Trait*> kept;
  for (const Trait& trait : all_traits(op)) {
    rows.push_back(is_in_scope(trait, scope_) ? std::ssize(kept) : -1);
    if (rows.back() < 0) continue;
    kept.push_back(&trait);
    fresh.features.push_back(trait.name);
    Dims& row = fresh.counts.emplace_back();
    for (const Trait* other : kept)
      row.push_back(are_exclusive(trait, *other) ? reports::FeaturePairs::kExclusive : 0);
  }
  // A resumed run goes on with the table that it has.
  if (coverage_[op].features != fresh.features) coverage_[op] = std::move(fresh);
  return rows;
}

void PairCounter::count(const std::string& op, const TraitSet& traits) {
  if (traits.none()) return;
  const Dims& rows = rows_of(op);
  std::vector<Dims>& counts = coverage_.at(op).counts;
  Dims held;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!traits[i] || rows[i] < 0) continue;
    held.push_back(rows[i]);
    for (int64_t column : held) {
      int64_t& pair = counts[rows[i]][column];
      pair = std::max<int64_t>(pair, 0) + 1;
    }
  }
}

}  // namespace opjury::harness
