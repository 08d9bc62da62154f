#include "harness/judge/guarded_tensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "harness/judge/compare.h"
#include "harness/judge/symptom.h"
#include "harness/operators/calls.h"
#include "harness/problem/buffers.h"
#include "harness/targets/worker/fault_report.h"

namespace opjury::harness {
namespace {

// Repeated, it is a finite number that is not 0, in every dtype.
constexpr std::byte kOrdinaryByte{0x3C};

// The elements of a tensor that are the case's own: all, unless its batch is spread.
TensorSpec own_part(const TensorSpec& spec, const Dims& own_shape, int64_t spread) {
  if (spread == 1 || own_shape.empty() || spec.shape->size() != own_shape.size() ||
      spec.shape->front() != (own_shape.front() - 1) * spread + 1) {
    return spec;
  }
  TensorSpec part{spec.dtype, spec.shape, strides_of(spec)};
  part.shape->front() = own_shape.front();
  part.strides.front() *= spread;
  return part;
}

bool is_sparse_tensor(const TensorSpec& spec) {
  constexpr int64_t kLeastBytes = int64_t{1} << 28;
  constexpr int64_t kLeastBytesPerElement = 1024;
  const int64_t bytes = span_bytes(spec);
  return bytes >= kLeastBytes && bytes / kLeastBytesPerElement >= element_count(*spec.shape);
}

std::array<std::span<std::byte>, 2> margins_of(const Region& region) {
  const std::span<std::byte> before(region.whole.data(), region.data.data());
  return {before, region.whole.subspan(before.size() + region.data.size())};
}

// The whole region or, to leave a sparse tensor's gaps unmapped, its margins and elements.
template <class Visit>
void for_each_stretch(const Region& region, const TensorSpec& spec, Visit&& visit) {
  if (!is_sparse_tensor(spec)) return visit(region.whole);
  for (const std::span<std::byte> margin : margins_of(region)) visit(margin);
  const int64_t size = size_of(spec.dtype);
  for_each_offset(*spec.shape, spec.strides,
                  [&](int64_t offset) { visit(region.data.subspan(offset * size, size)); });
}

// The first element, in logical order, whose place holds this byte of the data.
std::optional<int64_t> element_at_byte(const TensorSpec& spec, int64_t byte) {
  std::optional<int64_t> found;
  int64_t element = 0;
  for_each_offset(*spec.shape, strides_of(spec), [&](int64_t offset) {
    if (!found && byte >= 0 && offset == byte / size_of(spec.dtype)) found = element;
    ++element;
  });
  return found;
}

Failure wrote_outside(std::string_view tensor, size_t index, const Region& region,
                      const std::byte* byte) {
  const std::string name = fmt::format("{} {}", tensor, index);
  const bool is_gap = byte >= region.data.data() && byte < region.data.data() + region.data.size();
  return {.kind = Kind::out_of_bounds,
          .message = "it wrote " +
                     (is_gap ? "into a gap of " + name : distance_text(byte, region.data, name)),
          .symptom = kStrayAccess};
}

// The farthest byte of a margin, or the start of the first gap, that is no longer poison. What lies
// between the judged items of a spread batch is no gap.
const std::byte* first_disturbance(const Region& region, const TensorSpec& spec, bool is_spread) {
  for (const std::span<std::byte> margin : margins_of(region)) {
    if (is_poisoned(margin, spec.dtype)) continue;
    std::vector<std::byte> intact(margin.size());
    poison(intact, spec.dtype, Poison::output);
    if (margin.data() < region.data.data()) return &*std::ranges::mismatch(margin, intact).in1;
    return &*std::mismatch(margin.rbegin(), margin.rend(), intact.rbegin()).first;
  }
  const int64_t size = size_of(spec.dtype);
  if (std::ssize(region.data) <= element_count(*spec.shape) * size || is_sparse_tensor(spec) ||
      is_spread)
    return nullptr;

  // With the axes in memory order, offsets ascend unless the axes interleave.
  Dims shape = axis_order(spec.strides);
  Dims strides = shape;
  for (int64_t& axis : shape) axis = spec.shape->at(axis);
  for (int64_t& axis : strides) axis = spec.strides[axis];
  Dims offsets;
  for_each_offset(shape, strides, [&](int64_t offset) { offsets.push_back(offset * size); });
  if (!std::ranges::is_sorted(offsets)) std::ranges::sort(offsets);
  for (size_t i = 1; i < offsets.size(); ++i) {
    const int64_t gap = offsets[i] - offsets[i - 1] - size;
    if (gap > 0 && !is_poisoned(region.data.subspan(offsets[i - 1] + size, gap), spec.dtype)) {
      return &region.data[offsets[i - 1] + size];
    }
  }
  return nullptr;
}

// Of the outputs that PyTorch allocates, whose fresh memory is all 0x7F. That is a value too, and a
// common one in a single byte.
bool is_fresh_memory(std::span<const std::byte> element, double expected) {
  return element.size() > 1 && std::abs(expected) < 1e9 &&
         std::ranges::count(element, std::byte{0x7F}) == std::ssize(element);
}

// An integer's poison is also a value, so it counts only where that value is wrong.
std::optional<Failure> find_unwritten(size_t output, const Tensor& tensor, const Values& actual,
                                      const Problem& problem) {
  const Reference& reference = *problem.reference;
  const bool is_from_torch = operator_of(problem.test).check != nullptr;
  const bool are_integers = is_integer(actual.dtype);
  const ReferenceOutput& expected = reference.outputs[output];
  if (are_integers ? actual.integers == expected.values.integers
                   : std::ranges::none_of(actual.reals,
                                          [](double value) { return !(std::abs(value) < 3e38); })) {
    return std::nullopt;
  }
  const int64_t size = size_of(actual.dtype);
  int64_t element = -1;
  int64_t first = 0;
  int64_t unwritten = 0;
  for_each_offset(tensor.shape(), tensor.strides(), [&](int64_t offset) {
    ++element;
    const std::span bytes(tensor.bytes() + offset * size, size);
    if (!(is_from_torch ? is_fresh_memory(bytes, expected.values.number(element))
                        : is_poisoned(bytes, actual.dtype)))
      return;
    const Bound bound = expected.bound(element * actual.parts());
    if (are_integers && is_within(expected.values.integers[element], actual.integers[element],
                                  bound.is_judged() ? bound.limit : 0))
      return;
    // An output judged by a property is judged wherever the first output is.
    const ReferenceOutput& primary = reference.outputs[0];
    const bool is_judged = bound.is_judged() || reference.must_repeat ||
                           (output > 0 && primary.values.shape == actual.shape &&
                            reference.check_property && primary.bound(element).is_judged());
    if (is_judged && unwritten++ == 0) first = element;
  });
  if (unwritten == 0) return std::nullopt;
  // One wrong byte in 256 is the poison by chance.
  if (size == 1 && 2 * unwritten < std::ranges::count(wrong_elements(expected, actual), true))
    return std::nullopt;
  return Failure{Kind::unwritten_output,
                 fmt::format("{} of {} elements never written", unwritten, actual.size()),
                 reports::Mismatch{.output = static_cast<int64_t>(output),
                                   .index = unravel(first, actual.shape),
                                   .expected = element_text(expected.values, first),
                                   .actual = "nothing",
                                   .wrong_elements = unwritten,
                                   .elements = actual.size()}};
}

}  // namespace

GuardedTensors::GuardedTensors(const Problem& problem, Arena& arena,
                               std::span<const TensorSpec> out, const Execution& execution,
                               std::optional<Surrounding> unpoisoned)
    : problem_(problem),
      arena_(arena),
      out_(out),
      buffers_(execution.buffers),
      unpoisoned_(unpoisoned) {
  const std::vector<TensorSpec>& specs = problem.call.inputs;
  arena.make_room(specs, out.empty() ? problem.outputs : out, execution);
  is_sparse_ = execution.spread > 1 || std::ranges::any_of(specs, is_sparse_tensor) ||
               std::ranges::any_of(out, is_sparse_tensor);
  if (is_sparse_) arena.clear();
  input_regions_ = arena.input_regions(specs, execution);
  for (size_t i = buffers_.in_place ? 1 : 0; i < specs.size(); ++i) {
    const TensorSpec spec = own_part(specs[i], problem.inputs[i].shape, execution.spread);
    for_each_stretch(input_regions_[i], spec, [&](std::span<std::byte> stretch) {
      poison(stretch, spec.dtype, Poison::input);
      watched_.push_back(arena.stretch_of(stretch));
      watched_inputs_.push_back(i);
    });
    const auto [before, after] = margins_of(input_regions_[i]);
    for (const auto& [part, bytes] : {std::pair(Surrounding::before, before),
                                      {Surrounding::after, after},
                                      {Surrounding::between, input_regions_[i].data}}) {
      if (is_unpoisoned(i, part) && !is_sparse_) std::ranges::fill(bytes, kOrdinaryByte);
    }
    write_input(i, spec);
    poison_unread(i);
  }
  as_written_ = Snapshot(arena, watched_);
}

Dims GuardedTensors::reversed_axes(size_t input) const {
  return input < buffers_.reversed.size() ? buffers_.reversed[input] : Dims{};
}

void GuardedTensors::write_input(size_t input, const TensorSpec& spec) const {
  const Tensor tensor = tensor_in(input_regions_[input], spec);
  const Dims axes = reversed_axes(input);
  if (axes.empty()) return write_values(problem_.inputs[input], tensor);
  write_values(flipped(problem_.inputs[input], axes), tensor);
}

void GuardedTensors::poison_unread(size_t input) const {
  const Dims unread = problem_.unread_elements(input);
  if (unread.empty() || is_unpoisoned(input, Surrounding::between)) return;
  const Tensor tensor = tensor_in(input_regions_[input], problem_.call.inputs[input]);
  const int64_t size = size_of(tensor.dtype());
  auto next = unread.begin();
  int64_t element = 0;
  for_each_offset(tensor.shape(), tensor.strides(), [&](int64_t offset) {
    if (next == unread.end() || *next != element++) return;
    poison({tensor.bytes() + offset * size, static_cast<size_t>(size)}, tensor.dtype(),
           Poison::input);
    ++next;
  });
}

GuardedTensors::~GuardedTensors() {
  if (is_sparse_) arena_.clear();
}

void GuardedTensors::poison_out_buffers() {
  for (size_t i = 0; i < out_.size(); ++i) {
    const Placed placed = locate(i, {}).value();
    for_each_stretch(placed.region, placed.spec, [&](std::span<std::byte> stretch) {
      poison(stretch, placed.spec.dtype, Poison::output);
    });
  }
  if (buffers_.in_place) write_input(0, problem_.call.inputs[0]);
}

std::optional<GuardedTensors::Placed> GuardedTensors::locate(size_t output,
                                                             const ReturnedOutput& returned) const {
  const Execution& execution = problem_.test.execution;
  // The caller's buffer is where the answer must be, whatever the target says.
  const bool is_given = output < out_.size();
  TensorSpec spec = is_given ? out_[output] : returned.spec;
  const int64_t slot = is_given ? static_cast<int64_t>(output) : returned.slot;
  const bool is_copy = !is_given && returned.is_copy;
  if (is_copy) spec.strides.clear();
  if (slot < 0 || slot >= Arena::kOutputSlots ||
      !arena_.fits(spec.dtype, span_bytes(spec), execution)) {
    return std::nullopt;
  }
  const Region region = arena_.output_region(slot, spec.dtype, span_bytes(spec), execution);
  if (problem_.reference && output < problem_.reference->outputs.size())
    spec = own_part(spec, problem_.reference->outputs[output].values.shape, execution.spread);
  return Placed{region, std::move(spec), !is_copy};
}

std::optional<Failure> GuardedTensors::inspect_inputs() const {
  // With its elements put back, all that can differ in such an input is what lies beside them.
  for (size_t i = 0; i < input_regions_.size(); ++i) {
    if (!operator_of(problem_.test).signature.input(i).may_be_overwritten) continue;
    write_values(problem_.inputs[i], tensor_in(input_regions_[i], problem_.call.inputs[i]));
    poison_unread(i);
  }
  std::optional<Failure> failure;
  for (size_t stretch = 0; stretch < watched_.size(); ++stretch) {
    const std::byte* changed = as_written_.first_change(stretch);
    if (changed == nullptr) continue;
    const size_t i = watched_inputs_[stretch];
    const Region& region = input_regions_[i];
    const TensorSpec spec =
        own_part(problem_.call.inputs[i], problem_.inputs[i].shape, problem_.test.execution.spread);
    const std::optional<int64_t> element = element_at_byte(spec, changed - region.data.data());
    if (!element) return wrote_outside("input", i, region, changed);
    const Dims axes = reversed_axes(i);
    Dims index = unravel(*element, *spec.shape);
    for (int64_t axis : axes) index[axis] = spec.shape->at(axis) - 1 - index[axis];
    keep_first_kind(
        failure,
        Failure{
            Kind::input_modified,
            fmt::format("input {} at {} was {}, and is now {}", input_label(problem_.test, i),
                        list_text(index), element_text(flipped(problem_.inputs[i], axes), *element),
                        element_text(read_values(tensor_in(region, spec)), *element))});
    if (is_sparse_) break;
  }
  return failure;
}

std::optional<Failure> GuardedTensors::inspect_surroundings(
    std::span<const ReturnedOutput> returned) const {
  for (size_t i = 0; i < std::max(returned.size(), out_.size()); ++i) {
    const std::optional<Placed> placed =
        locate(i, i < returned.size() ? returned[i] : ReturnedOutput{});
    if (!placed || !placed->has_margins) continue;
    if (const std::byte* byte =
            first_disturbance(placed->region, placed->spec, problem_.test.execution.spread > 1)) {
      return wrote_outside("output", i, placed->region, byte);
    }
  }
  return std::nullopt;
}

std::optional<Failure> GuardedTensors::collect_outputs(std::span<const ReturnedOutput> returned,
                                                       std::vector<Values>& values) const {
  std::optional<Failure> failure;
  for (size_t i = 0; i < returned.size() && !returned[i].is_left_out; ++i) {
    const std::optional<Placed> placed = locate(i, returned[i]);
    if (!placed) return Failure{Kind::crash, fmt::format("output {} could not be handed back", i)};
    const Tensor tensor = tensor_in(placed->region, placed->spec);
    values.push_back(read_values(tensor));
    keep_first_kind(failure, find_unwritten(i, tensor, values.back(), problem_));
  }
  return failure;
}

std::vector<Arena::Stretch> GuardedTensors::footprint(
    std::span<const ReturnedOutput> returned) const {
  std::vector<Arena::Stretch> stretches = watched_;
  for (size_t i = 0; i < std::max(returned.size(), out_.size()); ++i) {
    const std::optional<Placed> placed =
        locate(i, i < returned.size() ? returned[i] : ReturnedOutput{});
    if (placed) stretches.push_back(arena_.stretch_of(placed->region.whole));
  }
  return stretches;
}

}  // namespace opjury::harness
