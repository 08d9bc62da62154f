#include "harness/sources/generate/corners.h"

#include <algorithm>

#include "harness/case/data_classes.h"
#include "harness/case/fill_bits.h"
#include "harness/case/structures.h"
#include "harness/sources/generate/buffer_ways.h"
#include "harness/sources/generate/corner_sizes.h"
#include "harness/sources/generate/layouts.h"
#include "harness/sources/generate/neighbour_steps.h"

namespace opjury::harness {
namespace {

// Primes, so that each shard of a run gets its share.
constexpr uint64_t kSmallCallPeriod = 17;
constexpr uint64_t kEarlyLongCallPeriod = 401;
constexpr uint64_t kLongCallPeriod = 3001;
// A long call takes as long as some hundred others. Only a run of few operators can afford to give
// each extent one soon.
constexpr size_t kFewOperators = 4;
constexpr uint64_t kLongCallsPerRound = 4;
constexpr double kLongCallElements = 0x1.2p22;
constexpr double kDrawnWork = 4e4;

void draw_structure(Choices& choices, Structure structure, Case& test) {
  const uint64_t patterns = (uint64_t{1} << (kClassShift + 16)) / kStructures;
  test.fill = {FillKind::structured,
               choices.below(patterns) * kStructures + static_cast<uint64_t>(structure)};
}

void draw_any_structure(Choices& choices, Case& test) {
  // It takes the right pair of elements to meet.
  const bool opposes_zeros = operator_of(test).products && choices.chance(20);
  draw_structure(choices,
                 opposes_zeros ? Structure::zeros_against_nan
                               : static_cast<Structure>(choices.below(kStructures)),
                 test);
}

bool has_written_values(const Case& test) {
  return std::ranges::any_of(test.inputs,
                             [](const Input& input) { return input.data.has_value(); });
}

void draw_many_threads(Choices& choices, Case& test) {
  test.execution.threads = choices.chance(8) ? choices.pick({17, 24, 32, 64})
                                             : choices.pick({4, 4, 4, 6, 7, 8, 8, 12, 16});
  test.execution.split_finely = choices.chance(50);
}

// One term in a long sum or one candidate for a maximum must still matter to the result.
void fill_long_call(Choices& choices, Case& test) {
  const int64_t results = element_count(*outputs_of(test.call()).front().shape);
  test.fill.kind = FillKind::exact;
  if (results < element_count(test.shape(0)) / 64 && !operator_of(test).products)
    draw_structure(choices, Structure::last_extremes, test);
}

// No fault shows where the bounds are so wide that zeros would pass.
void avoid_vague_bounds(Choices& choices, Case& test) {
  constexpr int64_t kLongestRoundedSum = 1 << 15;
  const Operator& op = operator_of(test);
  if (const std::optional<Structure> structure = op.drawing.clearer_fill(test))
    draw_structure(choices, *structure, test);
  if (op.products && test.fill.kind == FillKind::real &&
      op.products->length(test) > kLongestRoundedSum)
    test.fill.kind = FillKind::exact;
}

// Which long call comes at this place, if one does.
std::optional<uint64_t> long_call_at(uint64_t place, size_t operators) {
  const uint64_t early = operators <= kFewOperators ? kLongCallsPerRound * (operators + 1) : 0;
  const bool is_early = place < early * kEarlyLongCallPeriod;
  const uint64_t period = is_early ? kEarlyLongCallPeriod : kLongCallPeriod;
  if (!is_early) place -= early * kEarlyLongCallPeriod;
  if (place % period != period - 1) return std::nullopt;
  return place / period + (is_early ? 0 : early);
}

}  // namespace

Corners::Corners(const Population& population, SeededCases earlier)
    : scope_(population.scope), earlier_(std::move(earlier)) {
  for (const Operator& op : operators()) {
    if (!scope_.has_op(op.name()) || op.check || !population.centres.empty()) continue;
    Source source{&op};
    for (DType dtype : kAllDTypes) {
      if (!op.takes(dtype) || !scope_.dtypes.contains(dtype)) continue;
      source.dtypes.insert(dtype == DType::f32 ? source.dtypes.begin() : source.dtypes.end(),
                           dtype);
    }
    if (!source.dtypes.empty()) sources_.push_back(std::move(source));
  }
}

Case Corners::at(uint64_t seed, uint64_t index) const {
  // The neighbours of saved cases take their choices from the streams of the seed itself.
  auto choices = keyed_choices(stream_key(~seed, index));
  if (index < sources_.size()) return small_call(choices, index);
  if (!sources_.empty()) {
    const uint64_t place = index - sources_.size();
    if (const std::optional<uint64_t> turn = long_call_at(place, sources_.size()))
      return long_call(choices, *turn);
    if (place % kSmallCallPeriod == kSmallCallPeriod - 1)
      return small_call(choices, sources_.size() + place / kSmallCallPeriod);
  }

  Case test = earlier_(seed, index);
  if (test.infer_only || !test.name.empty() || has_written_values(test)) return test;
  if (choices.chance(10)) draw_any_structure(choices, test);
  if (choices.chance(2)) draw_many_threads(choices, test);
  if (!sources_.empty()) vary_sizes(choices, test);
  avoid_vague_bounds(choices, test);
  draw_declared_ways(choices, test);
  return test;
}

Case Corners::small_call(Choices& choices, uint64_t turn) const {
  const Source& source = sources_[turn % sources_.size()];
  const uint64_t round = turn / sources_.size();
  const bool is_first = round < source.dtypes.size();
  const DType dtype = is_first ? source.dtypes[round] : choices.pick(source.dtypes);
  // With every choice at its lowest, an operator draws its plainest call.
  ChoicesBy lowest([](uint64_t) { return uint64_t{0}; });
  Case test{source.op->name()};
  source.op->drawing.small(lowest, dtype, test);
  if (!is_first || !scope_.has_rank(test)) test = filled_call(choices, *source.op, dtype);
  const Case drawn = test;
  if (is_first || round % 2 == 0) make_smallest(test);
  if (is_first) {
    for (Input& input : test.inputs) {
      const Dims& shape = *input.spec.shape;
      if (scope_.layouts == std::set{Layout::channels_last})
        input.spec.strides = dense_strides(shape, Layout::channels_last);
    }
    test.fill = {FillKind::real, choices.below(uint64_t{1} << 20)};
    test.execution.exhaustive = true;
    return test;
  }
  const uint64_t any = choices.chance(25) ? 0 : choices.below(uint64_t{1} << 20);
  count_up_sizes(round % 2 == 0 ? round / 2 : any, test);
  // Under a stride or dilation of 2^31, a size of 2 gives a transposed window a vast output.
  if (!can_run(test)) test = drawn;
  lay_out(choices, test);
  if (round % 2 == 1 && choices.chance(30)) draw_any_structure(choices, test);
  if (choices.chance(4)) draw_many_threads(choices, test);
  draw_declared_ways(choices, test);
  return test;
}

Case Corners::long_call(Choices& choices, uint64_t turn) const {
  const Source& source = sources_[turn % sources_.size()];
  const DType dtype = choices.chance(60) ? source.dtypes.front() : choices.pick(source.dtypes);
  const uint64_t round = turn / sources_.size();
  // The shorter ones leave room for more beside them.
  const int power = round / kLongCallsPerRound % 2 == 0 ? 20 : 19;
  Case test = stretched_call(choices, *source.op, dtype, round, power, kLongCallElements);
  test.execution.split_finely = false;
  return test;
}

Case Corners::stretched_call(Choices& choices, const Operator& op, DType dtype, uint64_t turn,
                             int power, double elements) const {
  constexpr int kMostDraws = 8;
  for (int draws = 1;; ++draws) {
    Case test = filled_call(choices, op, dtype);
    // Wide pads or strides may be what takes the room.
    if (draws > kMostDraws / 2) make_smallest(test);
    if (!make_long(choices, turn, power, elements, test) && draws < kMostDraws) continue;
    lay_out(choices, test);
    // A stride of 0 would give the far elements the values of the near ones.
    for (Input& input : test.inputs) {
      TensorSpec& spec = input.spec;
      if (overlaps_itself(*spec.shape, strides_of(spec))) spec.strides.clear();
    }
    fill_long_call(choices, test);
    return test;
  }
}

void Corners::vary_sizes(Choices& choices, Case& test) const {
  const Operator& op = operator_of(test);
  const int64_t roll = choices.between(0, 399);
  if (roll == 0) {
    const int power = choices.pick({8, 10, 11, 12, 15, 16, 16, 16});
    // The first extent is the batch, where there is one.
    const uint64_t turn = choices.chance(50) ? 0 : choices.below(720);
    test = stretched_call(choices, op, test.dtype(), turn, power, std::ldexp(20, power));
    return;
  }
  if (roll > 14 && roll <= 34 && share_buffer(choices, test)) return;
  const bool is_tiled = roll <= 14;
  const bool is_square = roll >= 280 && test.fill.kind == FillKind::structured;
  if (!is_tiled && !is_square) return;
  const Fill fill = test.fill;
  test = filled_call(choices, op, test.dtype());
  test.fill = fill;
  if (is_square) make_square(choices, test);
  if (is_tiled) make_tiled(choices, test);
  if (is_tiled && choices.chance(15)) draw_many_threads(choices, test);
  lay_out(choices, test);
}

bool Corners::share_buffer(Choices& choices, Case& test) const {
  constexpr int kMostDraws = 12;
  const Operator& op = operator_of(test);
  for (int draws = 0; draws < kMostDraws && op.signature.most_inputs() > 1; ++draws) {
    Case dense = filled_call(choices, op, test.dtype());
    if (choices.chance(30)) make_square(choices, dense);
    if (!match_inputs(choices, scope_, dense)) continue;
    dense.fill = test.fill;
    test = dense;
    lay_out(choices, test);
    share_strides(dense, test);
    return true;
  }
  return false;
}

// It has elements, and an axis to resize, unless the scope rules those out.
Case Corners::filled_call(Choices& choices, const Operator& op, DType dtype) const {
  constexpr int kMostDraws = 8;
  for (int draws = 1;; ++draws) {
    Case test = draw_valid(choices, scope_, op, dtype, kDrawnWork);
    const bool has_elements = std::ranges::none_of(
        test.inputs, [](const Input& input) { return element_count(*input.spec.shape) == 0; });
    if (draws < kMostDraws && (!has_elements || test.shape(0).empty())) continue;
    draw_execution(choices, test);
    return test;
  }
}

void Corners::lay_out(Choices& choices, Case& test) const {
  Scope scope = scope_;
  // A fault of size or of values may lie on the path for dense tensors alone.
  if (scope.layouts.contains(Layout::strided) && choices.chance(50))
    scope.layouts = {Layout::row_major};
  draw_layouts(choices, scope, outputs_of(test.call()), test);
}

}  // namespace opjury::harness
