#include <algorithm>
#include <map>

#include "harness/case/aliasing.h"
#include "harness/findings/shrink/simplify.h"
#include "harness/operators/calls.h"
#include "harness/problem/buffers.h"
#include "harness/problem/features.h"

namespace opjury::harness {
namespace {

// Passes that pair things up look at no more than this many of them.
constexpr size_t kMostPaired = 12;

template <class Edit>
bool offer_edit(const Case& test, const Offer& offer, Edit&& edit) {
  Case candidate = test;
  edit(candidate);
  return offer(std::move(candidate));
}

bool has_data(const Case& test) {
  return std::ranges::any_of(test.inputs,
                             [](const Input& input) { return input.data.has_value(); });
}

// Ascending, so that the first to fail is small: every small number, then those at and past each
// power of two, where tails and limits lie, then a bisection towards `value`.
Dims values_below(int64_t value, int64_t least) {
  Dims values;
  for (int64_t small = least; small < std::min<int64_t>(value, 10); ++small)
    values.push_back(small);
  for (int shift = 4; shift < 63 && int64_t{1} << shift < value; ++shift) {
    values.insert(values.end(), {int64_t{1} << shift, (int64_t{1} << shift) + 1});
  }
  for (int64_t step = value / 2; step > 0 && value > 10; step /= 2) values.push_back(value - step);
  for (int64_t width : {8, 16, 32, 64}) {
    if (value > 2 * width) values.push_back(width + value % width);
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::vector<Site> attribute_sites(const Case& test) {
  std::vector<Site> sites;
  for (const auto& [name, value] : test.attrs) {
    const Dims* list = std::get_if<Dims>(&value);
    const size_t count = list != nullptr                          ? list->size()
                         : std::holds_alternative<int64_t>(value) ? 1
                                                                  : 0;
    for (size_t i = 0; i < count; ++i) sites.push_back(Site::entry(name, i));
  }
  return sites;
}

bool simplify_execution(const Case& test, const Offer& offer) {
  const auto run_plainly = [](Case& c) {
    const Execution& given = c.execution;
    c.execution = {.variant = given.variant,
                   .setup = given.setup,
                   .repeats = given.repeats,
                   .exhaustive = given.exhaustive};
  };
  const auto with_threads = [&](int64_t threads) {
    return offer_edit(test, offer, [&](Case& c) { c.execution.threads = threads; });
  };
  return offer_edit(test, offer, run_plainly) ||
         std::ranges::any_of(values_below(test.execution.threads, 1), with_threads) ||
         offer_edit(test, offer, [](Case& c) { c.execution.split_finely = false; }) ||
         offer_edit(test, offer, [](Case& c) { c.execution.offset = 0; }) ||
         offer_edit(test, offer, [](Case& c) { c.execution.offset = 1; }) ||
         offer_edit(test, offer, [](Case& c) { c.execution.guard = Guard::end; }) ||
         offer_edit(test, offer, [](Case& c) { c.fill.kind = FillKind::exact; }) ||
         offer_edit(test, offer, [](Case& c) { c.fill.kind = FillKind::real; });
}

// None, then one input or one axis fewer.
bool simplify_buffers(const Case& test, const Offer& offer) {
  const Buffers& buffers = test.execution.buffers;
  if (buffers == Buffers{}) return false;
  std::vector<Buffers> options(1);
  for (size_t i = 0; i < buffers.same.size(); ++i)
    std::erase(options.emplace_back(buffers).same, buffers.same[i]);
  for (size_t i = 0; i < buffers.reversed.size(); ++i) {
    for (int64_t axis : buffers.reversed[i])
      std::erase(options.emplace_back(buffers).reversed[i], axis);
  }
  return std::ranges::any_of(options, [&](const Buffers& simpler) {
    return offer_edit(test, offer, [&](Case& c) { c.execution.buffers = simpler; });
  });
}

bool simplify_dtype(const Case& test, const Offer& offer) {
  for (DType dtype : kDTypesBySimplicity) {
    if (dtype == test.dtype()) break;
    if (offer_edit(test, offer, [&](Case& c) { set_call_dtype(c, dtype); })) return true;
  }
  return false;
}

// Dense, then with one step or swap, then with each stride a little smaller.
std::vector<Dims> simpler_strides(const Dims& shape, const Dims& strides) {
  const Dims dense = row_major_strides(shape);
  std::vector<Dims> options{dense, dense, strides_in_order(shape, axis_order(strides))};
  for (int64_t& stride : options[1]) stride = std::min(stride, INT64_MAX / 2) * 2;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (int64_t stride :
         {dense[axis], int64_t{0}, int64_t{1}, strides[axis] / 2, strides[axis] - 1}) {
      if (stride >= 0) options.emplace_back(strides)[axis] = stride;
    }
  }
  return options;
}

void set_strides(Input& input, const Dims& strides) {
  input.spec.strides = strides;
  if (input.data) share_aliased_values(*input.data, input.spec);
}

bool simplify_inputs(const Case& test, const Offer& offer) {
  if (offer_edit(test, offer, [](Case& c) {
        for (Input& input : c.inputs) input = {{input.spec.dtype, input.spec.shape}, input.data};
      })) {
    return true;
  }
  for (size_t i = 0; i < std::min(test.inputs.size(), kMostPaired); ++i) {
    const Input& input = test.inputs[i];
    for (uint32_t axes : {0U, input.hidden_axes & (input.hidden_axes - 1),
                          input.hidden_axes & -input.hidden_axes}) {
      const auto reveal = [&](Case& c) { c.inputs[i] = {input.spec, input.data, axes}; };
      if (input.is_hidden() && offer_edit(test, offer, reveal)) return true;
    }
    if (input.spec.strides.empty()) continue;
    for (const Dims& strides : simpler_strides(*input.spec.shape, input.spec.strides)) {
      if (offer_edit(test, offer, [&](Case& c) { set_strides(c.inputs[i], strides); })) return true;
    }
  }
  return false;
}

bool simplify_out(const Case& test, const Offer& offer) {
  if (!test.out) return false;
  if (offer_edit(test, offer, [](Case& c) { c.out.reset(); })) return true;
  // A broken call has no outputs to lay out.
  const auto outputs = outputs_if_valid(test).value_or(std::vector<TensorSpec>{});
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (const Dims& strides : simpler_strides(*outputs[i].shape, test.out->at(i))) {
      if (offer_edit(test, offer, [&](Case& c) { c.out->at(i) = strides; })) return true;
    }
  }
  return false;
}

bool drop_inputs(const Case& test, const Offer& offer) {
  const size_t count = test.inputs.size();
  for (size_t run = count / 2; run > 0; run /= 2) {
    for (size_t end = count, tried = 0; end >= run && tried < kMostPaired; end -= run, ++tried) {
      const auto drop = [&](Case& c) {
        erase_inputs(c, static_cast<int64_t>(end - run), static_cast<int64_t>(run));
      };
      if (offer_edit(test, offer, drop)) return true;
    }
  }
  return false;
}

// Its usual spelling, each simpler choice, a rounder number, or a flag as a flag.
std::vector<Attribute> simpler_values(const AttributeSpec* spec, const Attribute& value) {
  std::vector<Attribute> values;
  if (const std::optional<size_t> choice =
          spec != nullptr ? spec->position_of(value) : std::nullopt) {
    values.emplace_back(spec->choices[*choice]);
    values.insert(values.end(), spec->choices.begin(), spec->choices.begin() + *choice);
  }
  if (std::holds_alternative<double>(value)) values = {int64_t{2}, 0.5};
  if (spec != nullptr && spec->type == AttributeSpec::flag) values.emplace_back(true);
  return values;
}

bool drop_attributes(const Case& test, const Offer& offer) {
  for (const auto& attribute : test.attrs) {
    const std::string& name = attribute.first;
    if (offer_edit(test, offer, [&](Case& c) { c.attrs.erase(name); })) return true;
    for (const Attribute& simpler : simpler_values(attribute_spec(test, name), attribute.second)) {
      if (offer_edit(test, offer, [&](Case& c) { c.attrs[name] = simpler; })) return true;
    }
  }
  return false;
}

bool simplify_form(const Case& test, const Offer& offer) {
  const auto give_scalars_an_axis = [](Case& c) {
    for (Input& input : c.inputs) {
      if (input.spec.shape->empty()) insert_axis(input, 0);
    }
  };
  if (has_scalar_input(test) && offer_edit(test, offer, give_scalars_an_axis)) return true;
  return std::ranges::any_of(operator_of(test).editing.simpler_forms(test), offer);
}

bool offer_extent(const Case& test, const Offer& offer, const Extent& extent, int64_t value) {
  for (Keep keep : {Keep::head, Keep::tail}) {
    Case candidate = test;
    if (set_extent(candidate, extent, value, keep) && offer(std::move(candidate))) return true;
    if (!has_data(test)) break;
  }
  return false;
}

bool shrink_extents(const Case& test, const Offer& offer) {
  std::vector<Extent> extents = extents_of(test);
  // The largest first, since every later attempt is then cheaper.
  std::ranges::stable_sort(extents, std::greater(), &Extent::value);
  // But a long one is often needed, and then the search for its least value is costly.
  constexpr int64_t kLong = 1024;
  for (size_t i = 1; i < std::min(extents.size(), kMostPaired) && extents[0].value > kLong; ++i) {
    if (extents[i].value > 1 && offer_extent(test, offer, extents[i], 1)) return true;
  }
  for (const Extent& extent : extents) {
    for (int64_t value : extent.value == 0 ? Dims{1} : values_below(extent.value, 1)) {
      if (offer_extent(test, offer, extent, value)) return true;
    }
  }
  return false;
}

// A failure may need sizes to be equal, as those of a symmetric matrix are.
bool shrink_equal_extents(const Case& test, const Offer& offer) {
  std::map<int64_t, std::vector<Extent>> by_value;
  for (const Extent& extent : extents_of(test)) by_value[extent.value].push_back(extent);
  for (const auto& [old_value, extents] : by_value) {
    for (int64_t value : extents.size() > 1 ? values_below(old_value, 1) : Dims{}) {
      Case candidate = test;
      const auto shrinks = [&](const Extent& extent) {
        return set_extent(candidate, extent, value);
      };
      if (std::ranges::all_of(extents, shrinks) && offer(std::move(candidate))) return true;
    }
  }
  return false;
}

bool shrink_numbers(const Case& test, const Offer& offer) {
  std::vector<Site> sites = attribute_sites(test);
  for (size_t input = 0; input < std::min(test.inputs.size(), kMostPaired); ++input) {
    for (size_t axis = 0; axis < test.shape(input).size(); ++axis)
      sites.push_back(Site::size(input, axis));
  }
  for (const Site& site : sites) {
    const int64_t value = *value_at(test, site);
    for (int64_t simpler :
         value < 0 ? Dims{0, -1, value + 1} : values_below(value, site.attribute.empty() ? 1 : 0)) {
      if (offer_edit(test, offer, [&](Case& c) { set_value(c, site, simpler); })) return true;
    }
  }
  return false;
}

// A failure may need a relation, such as a kernel as long as its input, that no single step keeps.
bool shrink_pairs(const Case& test, const Offer& offer) {
  std::vector<Extent> numbers = extents_of(test);
  for (const Site& site : attribute_sites(test)) add_extent(numbers, test, kPlainSize, {site});
  std::erase_if(numbers, [](const Extent& number) { return number.value < 1; });
  numbers.resize(std::min(numbers.size(), 2 * kMostPaired));
  for (const Extent& first : numbers) {
    for (const Extent& second : numbers) {
      if (&first == &second) continue;
      for (int64_t step : {1, 2, 3}) {
        Case candidate = test;
        const bool fits = second.value > step && set_extent(candidate, first, first.value - 1) &&
                          set_extent(candidate, second, second.value - step);
        if (fits && offer(std::move(candidate))) return true;
      }
    }
  }
  return false;
}

// Replaces runs of unusual values with plain ones, so that only those that matter are left.
bool simplify_values(const Case& test, const Offer& offer) {
  for (size_t i = 0; i < test.inputs.size(); ++i) {
    if (!test.inputs[i].data) continue;
    const Values& data = *test.inputs[i].data;
    const size_t count = data.reals.size() + data.integers.size();
    for (size_t run = count; run > 0 && count / run <= 64; run /= 2) {
      for (size_t start = 0; start < count; start += run) {
        Case candidate = test;
        Values& values = *candidate.inputs[i].data;
        for (size_t k = start; k < std::min(count, start + run); ++k) {
          if (is_integer(values.dtype)) {
            values.integers[k] = 0;
          } else if (!is_plain_value(values.reals[k])) {
            values.reals[k] = values.reals[k] < 0 ? -1 : 1;
          }
        }
        share_aliased_values(values, test.inputs[i].spec);
        if (offer(std::move(candidate))) return true;
      }
    }
  }
  return false;
}

// Offers `smaller` with each extent in turn grown: by a little, or by what was taken from `test`.
bool offer_grown(const Case& test, const Case& smaller, const Offer& offer) {
  int64_t taken = 1;
  for (size_t i = 0; i < std::min(test.inputs.size(), smaller.inputs.size()); ++i) {
    const int64_t left = std::max<int64_t>(checked_element_count(smaller.shape(i)).value_or(1), 1);
    taken = std::max(taken, checked_element_count(test.shape(i)).value_or(1) / left);
  }
  std::vector<Extent> extents = extents_of(smaller);
  std::ranges::stable_sort(extents, {}, [](const Extent& extent) { return extent.role.cost; });
  extents.resize(std::min(extents.size(), kMostPaired));
  for (const Extent& extent : extents) {
    if (extent.value > INT32_MAX || taken > INT32_MAX) continue;
    for (int64_t value :
         {extent.value * taken, extent.value + 1, extent.value + 2, 2 * extent.value + 7}) {
      if (value != extent.value && offer_extent(smaller, offer, extent, value)) return true;
    }
  }
  return false;
}

template <Pass pass>
bool with_growth(const Case& test, const Offer& offer) {
  return pass(test, [&](const Case& smaller) { return offer_grown(test, smaller, offer); });
}

bool reset_extents(const Case& test, const Offer& offer) {
  return std::ranges::any_of(extents_of(test), [&](const Extent& extent) {
    return extent.role.cost > 0 && extent.value > 1 && offer_extent(test, offer, extent, 1);
  });
}

// A failure that needs some tensor to be strided needs it of no axis in particular: this moves a
// size from a costly role to a cheap one, and then lays the strided tensors out afresh.
bool move_strided_size(const Case& test, const Offer& offer) {
  return with_growth<reset_extents>(test, [&](const Case& moved) {
    for (size_t i = 0; i < std::min(moved.inputs.size(), kMostPaired); ++i) {
      if (test.inputs[i].spec.strides.empty()) continue;
      const Dims& shape = moved.shape(i);
      Dims reversed = axis_order(Dims(shape.size(), 0));
      std::ranges::reverse(reversed);
      std::vector<Dims> layouts = simpler_strides(shape, row_major_strides(shape));
      layouts.push_back(strides_in_order(shape, reversed));
      for (const Dims& strides : layouts) {
        if (offer_edit(moved, offer, [&](Case& c) { set_strides(c.inputs[i], strides); }))
          return true;
      }
    }
    return false;
  });
}

}  // namespace

std::span<const Pass> simplifying_passes() {
  static constexpr Pass kPasses[] = {simplify_execution, simplify_buffers, simplify_out,
                                     simplify_inputs,    drop_inputs,      shrink_extents,
                                     simplify_dtype,     drop_attributes,  simplify_form,
                                     shrink_numbers,     simplify_values};
  return kPasses;
}

std::span<const Pass> trading_passes() {
  static constexpr Pass kPasses[] = {shrink_equal_extents,
                                     shrink_pairs,
                                     with_growth<drop_attributes>,
                                     with_growth<simplify_form>,
                                     with_growth<drop_inputs>,
                                     with_growth<reset_extents>,
                                     move_strided_size};
  return kPasses;
}

}  // namespace opjury::harness
