#include "ops/infer/rules.h"

#include <algorithm>
#include <cmath>

#include "ops/text.h"

namespace opjury::ops {
namespace {

template <class T>
const T& attribute_as(std::string_view name, const Attribute& value, std::string_view type) {
  const T* held = std::get_if<T>(&value);
  if (held == nullptr) {
    reject("an attribute has its type", "{} is {}, not {}", name, attribute_text(value), type);
  }
  return *held;
}

}  // namespace

int64_t add_sizes(int64_t a, int64_t b, std::string_view what) {
  int64_t sum = kUnknown;
  if (a != kUnknown && b != kUnknown && __builtin_add_overflow(a, b, &sum)) {
    reject("sizes are at most 2^63 - 1", "{} needs {} + {}", what, a, b);
  }
  return sum;
}

int64_t multiply_sizes(int64_t a, int64_t b, std::string_view what) {
  int64_t product = kUnknown;
  if (a != kUnknown && b != kUnknown && __builtin_mul_overflow(a, b, &product)) {
    reject("sizes are at most 2^63 - 1", "{} needs {} * {}", what, a, b);
  }
  return product;
}

void check_input_count(const Call& call, size_t fewest, size_t most) {
  const size_t count = call.inputs.size();
  if (count >= fewest && count <= most) return;
  std::string wanted = std::to_string(fewest);
  if (most > fewest) wanted += most == kAnyNumber ? " or more" : fmt::format(" to {}", most);
  reject("an operator gets its number of inputs", "{} takes {}, not {}", call.op, wanted, count);
}

void check_dtype(const Call& call, DTypeSet allowed) {
  const DType dtype = call.inputs.front().dtype;
  if (!allowed.contains(dtype)) {
    reject("the operator takes the dtype", "{} does not take {}", call.op, name_of(dtype));
  }
}

void check_common_dtype(const Call& call, DTypeSet allowed) {
  check_dtype(call, allowed);
  for (size_t i = 1; i < call.inputs.size(); ++i) {
    if (call.inputs[i].dtype != call.inputs[0].dtype) {
      reject("inputs have one dtype", "input 0 is {} and input {} is {}",
             name_of(call.inputs[0].dtype), i, name_of(call.inputs[i].dtype));
    }
  }
}

const TensorSpec& only_input(const Call& call, DTypeSet allowed) {
  check_input_count(call, 1, 1);
  check_dtype(call, allowed);
  return call.inputs.front();
}

Dims shape_of_rank(const TensorSpec& spec, int64_t rank, std::string_view rule) {
  Dims shape = spec.shape.value_or(Dims(rank, kUnknown));
  if (std::ssize(shape) != rank) reject(rule, "got {}", spec_text(spec));
  return shape;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  const int64_t axes = std::max<int64_t>(rank, 1);
  if (axis < -axes || axis >= axes) {
    reject("the axis is in range", "{} is outside [{}, {}]", axis, -axes, axes - 1);
  }
  return axis < 0 ? axis + axes : axis;
}

TensorSpec elementwise_like(const TensorSpec& x, DType dtype) {
  // A stride of 0 says nothing about order.
  const bool is_ordered =
      is_known(x) && !x.strides.empty() && std::ranges::find(x.strides, 0) == x.strides.end();
  return {dtype, x.shape, is_ordered ? strides_in_order(*x.shape, axis_order(x.strides)) : Dims{}};
}

AttributeReader::AttributeReader(const Call& call, std::initializer_list<std::string_view> known)
    : attrs_(call.attrs) {
  for (const auto& [name, value] : attrs_) {
    if (std::ranges::find(known, name) == known.end()) {
      reject("attributes are known", "{} has no attribute '{}'; {}", call.op, name,
             suggest(name, known));
    }
  }
}

const Attribute& AttributeReader::required(std::string_view name) const {
  const auto found = attrs_.find(name);
  if (found == attrs_.end()) reject("required attributes are given", "{} is missing", name);
  return found->second;
}

bool AttributeReader::flag(std::string_view name) const {
  if (!has(name)) return false;
  const Attribute& value = required(name);
  if (const bool* truth = std::get_if<bool>(&value)) return *truth;
  const int64_t* number = std::get_if<int64_t>(&value);
  if (number == nullptr || (*number != 0 && *number != 1)) {
    reject("a flag is true, false, 1 or 0", "{} is {}", name, attribute_text(value));
  }
  return *number == 1;
}

int64_t AttributeReader::integer(std::string_view name, std::optional<int64_t> fallback) const {
  if (fallback && !has(name)) return *fallback;
  return attribute_as<int64_t>(name, required(name), "an integer");
}

double AttributeReader::real(std::string_view name, double fallback) const {
  if (!has(name)) return fallback;
  const Attribute& value = required(name);
  if (const int64_t* whole = std::get_if<int64_t>(&value)) return static_cast<double>(*whole);
  const double number = attribute_as<double>(name, value, "a number");
  if (!std::isfinite(number)) reject("an attribute has its type", "{} is {}", name, number);
  return number;
}

const Dims& AttributeReader::list(std::string_view name) const {
  return attribute_as<Dims>(name, required(name), "a list of integers");
}

Dims AttributeReader::list(std::string_view name, size_t length, int64_t fallback) const {
  Dims values = has(name) ? list(name) : Dims(length, fallback);
  if (values.size() != length) {
    reject("a list has its length", "{} is {}, and needs {} values", name, list_text(values),
           length);
  }
  return values;
}

size_t AttributeReader::choice_index(std::string_view name,
                                     std::span<const std::string_view> choices) const {
  const auto& text = attribute_as<std::string>(name, required(name), "a name");
  const auto found = std::ranges::find(choices, lowercase(text), lowercase);
  if (found == choices.end()) {
    reject("an enum has a known value", "{} is '{}'; {}", name, text, suggest(text, choices));
  }
  return found - choices.begin();
}

}  // namespace opjury::ops
