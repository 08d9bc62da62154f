#include "harness/sources/generate/corner_sizes.h"

#include <algorithm>

#include "harness/operators/calls.h"
#include "harness/sources/generate/sizes.h"

namespace opjury::harness {
namespace {

constexpr size_t kMostResized = 12;
constexpr double kTiledWork = 3e5;

size_t extent_count(const Case& test) { return std::min(extents_of(test).size(), kMostResized); }

OfCase<bool> at_most_work(double budget) {
  return [=](const Case& test) { return is_affordable(test, budget); };
}

// In its inputs and outputs together. Filling and comparing them is most of what a long call costs.
OfCase<bool> at_most_elements(double most) {
  constexpr double kWorkPerElement = 40;
  return [=](const Case& test) {
    if (!is_affordable(test, kWorkPerElement * most)) return false;
    std::vector<TensorSpec> tensors = outputs_of(test.call());
    for (const Input& input : test.inputs) tensors.push_back(input.spec);
    double elements = 0;
    for (const TensorSpec& spec : tensors)
      elements += static_cast<double>(element_count(*spec.shape));
    return elements <= most;
  };
}

// An edit may change which extents there are, so they go by number.
bool resize_extent(Case& test, size_t number, int64_t value,
                   const OfCase<bool>& accepts = at_most_work(INFINITY)) {
  const std::vector<Extent> extents = extents_of(test);
  if (number >= extents.size() || extents[number].value == 0) return false;
  return extents[number].value == value || try_extent(test, extents[number], value, accepts);
}

// Each extent as near to `most` as the others let it be. A window must go before its input can.
void cut_extents(int64_t most, Case& test) {
  for (int round = 0; round < 2; ++round) {
    for (size_t i = extents_of(test).size(); i-- > 0;) {
      const std::vector<Extent> extents = extents_of(test);
      if (i < extents.size() && extents[i].value > most) resize_extent(test, i, most);
    }
  }
}

template <class Edit>
bool edit_if_valid(Case& test, Edit&& edit) {
  Case edited = test;
  edit(edited);
  if (!operator_of(edited).editing.settle(edited) || !outputs_if_valid(edited)) return false;
  test = std::move(edited);
  return true;
}

void keep_few_inputs(size_t most, Case& test) {
  if (test.inputs.size() > most) edit_if_valid(test, [&](Case& c) { c.inputs.resize(most); });
}

// Those that are neither empty nor looped over, by their numbers.
std::vector<size_t> growable_extents(const Case& test) {
  const std::vector<Extent> extents = extents_of(test);
  std::vector<size_t> numbers;
  for (size_t i = 0; i < std::min(extents.size(), kMostResized); ++i) {
    if (extents[i].value > 0 && !extents[i].role.is_looped_over()) numbers.push_back(i);
  }
  return numbers;
}

// Gives the extents of 1 the size 2 or 3, for as long as that is affordable.
void widen_ones(Choices& choices, const OfCase<bool>& accepts, Case& test) {
  for (int64_t number : choices.permutation(static_cast<int64_t>(extent_count(test)))) {
    const std::vector<Extent> extents = extents_of(test);
    const int64_t size = choices.pick({2, 2, 3});
    if (number < std::ssize(extents) && extents[number].value == 1 &&
        !resize_extent(test, number, size, accepts))
      resize_extent(test, number, 2, accepts);
  }
}

int64_t draw_tiled_size(Choices& choices, int64_t tile, int64_t most_tiles) {
  const int64_t whole = tile * choices.between(1, most_tiles);
  return choices.chance(30) ? whole : whole + choices.between(1, tile - 1);
}

}  // namespace

void make_smallest(Case& test) {
  keep_few_inputs(operator_of(test).signature.fewest_inputs(), test);
  for (int round = 0; round < 2; ++round) {
    for (const auto& attribute : Attributes(test.attrs)) {
      const std::string& name = attribute.first;
      const Dims* list = std::get_if<Dims>(&attribute.second);
      if (edit_if_valid(test, [&](Case& c) { c.attrs.erase(name); }) || list == nullptr) continue;
      for (int64_t i = 0; i < std::ssize(*list); ++i) {
        if (list->at(i) > 1)
          edit_if_valid(test, [&](Case& c) { set_value(c, Site::entry(name, i), 1); });
      }
    }
    cut_extents(1, test);
  }
}

void count_up_sizes(uint64_t number, Case& test) {
  keep_few_inputs(3, test);
  cut_extents(1, test);
  for (size_t i = 0; i < extent_count(test); ++i, number /= 3)
    resize_extent(test, i, 1 + static_cast<int64_t>(number % 3));
}

void make_tiled(Choices& choices, Case& test) {
  keep_few_inputs(3, test);
  cut_extents(choices.between(2, 4), test);
  std::vector<size_t> growable = growable_extents(test);
  if (growable.empty()) return;
  const int64_t tile = choices.pick({4, 8, 16, 16, 32, 32, 64, 64, 128, 128, 256, 1024});
  const size_t first = choices.pick(growable);
  const int64_t size = draw_tiled_size(choices, tile, choices.chance(25) ? 40 : 17);
  if (!resize_extent(test, first, size, at_most_work(kTiledWork))) {
    cut_extents(1, test);
    resize_extent(test, first, size, at_most_work(kTiledWork));
  }
  // A grid of tiles, which kernels walk in groups of rows.
  std::erase(growable, first);
  if (growable.empty() || choices.chance(15)) return;
  const size_t second = choices.pick(growable);
  for (int64_t most : {9, 3, 1}) {
    const int64_t across = draw_tiled_size(choices, std::min<int64_t>(tile, 128), most);
    if (resize_extent(test, second, across, at_most_work(3 * kTiledWork))) return;
  }
  resize_extent(test, second, choices.between(17, 70), at_most_work(3 * kTiledWork));
}

void make_square(Choices& choices, Case& test) {
  const int64_t size = choices.chance(25) ? choices.edge_size(32) : choices.between(2, 6);
  keep_few_inputs(4, test);
  cut_extents(size, test);
  for (size_t number : growable_extents(test))
    resize_extent(test, number, size, at_most_work(kTiledWork / 4));
}

bool make_long(Choices& choices, uint64_t turn, int power, double elements, Case& test) {
  keep_few_inputs(2, test);
  cut_extents(1, test);
  const std::vector<Extent> extents = extents_of(test);
  std::vector<size_t> growable = growable_extents(test);
  if (growable.empty()) return false;
  std::vector<std::string_view> roles;
  for (size_t number : growable) {
    if (std::ranges::count(roles, extents[number].role.name) == 0)
      roles.push_back(extents[number].role.name);
  }
  std::erase_if(growable, [&](size_t number) {
    return extents[number].role.name != roles[turn % roles.size()];
  });
  const size_t chosen = growable[turn / roles.size() % growable.size()];
  const int64_t past = choices.between(2, choices.chance(50) ? 7 : 70);
  const OfCase<bool> accepts = at_most_elements(elements);
  int reached = power;
  while (reached > 0 && !resize_extent(test, chosen, (int64_t{1} << reached) + past, accepts))
    --reached;
  widen_ones(choices, accepts, test);
  return reached == power;
}

}  // namespace opjury::harness
