#include "harness/case/fill_bits.h"
#include "harness/operators/builtin/common.h"

namespace opjury::harness {
namespace {

int64_t selected_size(const Case& test) {
  return rank_of(test) == 0 ? 1 : test.shape(0)[axis_from_front(test, rank_of(test))];
}

void draw_index_select(Choices& choices, DType dtype, Case& test) {
  draw_one_input(choices, dtype, test);
  const int64_t rank = rank_of(test);
  test.attrs["axis"] = choices.either_end(choices.between(0, std::max<int64_t>(rank - 1, 0)), rank);
  Dims index{choices.chance(25) ? choices.edge_size() : choices.between(1, 6)};
  if (rank == 0) index = {1};
  if (choices.chance(10)) index.clear();
  if (rank > 0 && (selected_size(test) == 0 || choices.chance(3))) index = {0};
  add_input(test, choices.chance(35) ? DType::i32 : DType::i64, index);
}

// Ascending, descending, every other one, or all the same.
void fill_regular_indices(const Case& test, int64_t size, Values& values) {
  const uint64_t bits = fill_bits(test.fill.seed, 1, 0);
  const int64_t step = std::array<int64_t, 4>{1, size - 1, 2, 0}[bits % 4];
  const int64_t first = std::array<int64_t, 3>{0, size - 1, size / 2}[(bits >> 2) % 3];
  for (int64_t i = 0; i < values.size(); ++i) values.integers[i] = (first + i * step) % size;
}

void fill_indices(const Case& test, size_t input, Values& values) {
  const int64_t size = std::min<int64_t>(selected_size(test), INT32_MAX);
  if (input != 1 || size == 0) return;
  if (test.fill.kind == FillKind::structured) return fill_regular_indices(test, size, values);
  // Kernels copy runs of consecutive indices at once.
  const bool are_consecutive = test.fill.seed % 4 == 3;
  for (int64_t i = 0; i < values.size(); ++i) {
    const uint64_t bits = fill_bits(test.fill.seed, input, i);
    const bool continues = are_consecutive && i > 0 && bits % 8 != 0;
    values.integers[i] = continues ? (values.integers[i - 1] + 1) % size : (bits >> 3) % size;
    if (!continues && bits % 8 == 1) values.integers[i] = size - 1;
  }
}

std::vector<Extent> index_select_extents(const Case& test) {
  std::vector<Extent> extents = first_input_extents(test);
  add_extent(extents, test, {"indices", 1, ExtentRole::count}, {Site::size(1, 0)});
  return extents;
}

std::vector<Case> simpler_index_select_forms(const Case& test) {
  std::vector<Case> forms = simpler_axis_forms(test);
  if (test.inputs.size() != 2) return forms;
  if (rank_of(test, 1) == 0) insert_axis(forms.emplace_back(test).inputs[1], 0);
  if (test.inputs[1].spec.dtype == DType::i32) {
    Input& index = forms.emplace_back(test).inputs[1];
    index.spec.dtype = DType::i64;
    if (index.data) index.data->dtype = DType::i64;
  }
  return forms;
}

std::vector<Feature> index_select_features(const Case& test) {
  std::vector<Feature> features = negative_axis_feature(test);
  if (rank_of(test, 1) == 0) features.push_back({"0-D index"});
  if (test.inputs[1].spec.dtype == DType::i32) features.push_back({"i32 index"});
  return features;
}

bool break_index_range(Choices& choices, Case& test) {
  Values indices(test.inputs[1].spec.dtype, test.shape(1));
  if (indices.size() == 0) return false;
  const uint64_t element = choices.below(indices.size());
  // 2^32 is index 0 to a kernel that narrows it.
  const int64_t far = indices.dtype == DType::i64 ? int64_t{1} << 32 : INT32_MAX;
  indices.integers[element] =
      choices.pick<int64_t>({selected_size(test), selected_size(test), -1, -1, far});
  test.inputs[1].data = indices;
  return true;
}

std::vector<Breaker> index_select_breakers() {
  return {
      missing("axis"),
      axis_out_of_range(),
      {"an index is in [0, size)", break_index_range},
      always("the index is i64 or i32",
             [](Choices& choices, Case& test) {
               test.inputs[1].spec.dtype = choices.pick({DType::f32, DType::u8, DType::i8});
             }),
      always("the index is 0-D or 1-D", [](Choices&, Case& test) { test.shape(1).resize(2, 1); }),
      always("a scalar X takes exactly one index", [](Choices& choices, Case& test) {
        test.attrs["axis"] = int64_t{0};
        test.shape(0).clear();
        test.shape(1) = {choices.pick({2, 0})};
      })};
}

bool has_i32_index(const CallFacts& facts) { return facts.test.inputs[1].spec.dtype == DType::i32; }

}  // namespace

Operator index_select_operator() {
  return {
      .signature = {.name = "index_select",
                    .dtypes = {kEveryDType, {DType::i64, DType::i32}},
                    .inputs = {{"X"}, {.name = "index", .role = Operand::index, .type = 1}},
                    .attributes = {axis_attribute()}},
      .oracle = naive::kIndexSelect,
      .drawing = {.small = draw_index_select,
                  .weight = 2,
                  .breakers = index_select_breakers(),
                  .adapt_fill = fill_indices},
      .editing = {index_select_extents, simpler_index_select_forms,
                  [](const Case& test) {
                    return axis_from_front(test, rank_of(test)) > 0 ? 1 : 0;
                  }},
      .features = {index_select_features, {counted_negative_axis(), {"i32 index", has_i32_index}}}};
}

}  // namespace opjury::harness
