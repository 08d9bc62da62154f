#pragma once

// What a call of `opjury.check` declares. docs/reference/python.md says what each part means.

#include <map>

#include "harness/case/case.h"
#include "harness/operators/checks/expression.h"
#include "oracles/balls/program.h"

namespace opjury::harness {

// A case has each size and plain value as an attribute, and these two, which are no Python names.
inline constexpr const char* kBatchAxes = "...";
// The outputs whose drawn gradients follow the declared tensors.
inline constexpr const char* kSeededOutputs = "grad of";

enum class Strides : uint8_t { strided, rows, row_major };
inline constexpr std::array<std::string_view, 3> kStridesNames = {"strided", "rows", "row_major"};

// One end of a range.
struct Limit {
  double number = 0;
  std::optional<Expression> expression{};
};

struct DeclaredTensor {
  enum Kind : uint8_t { plain, distinct, offsets };
  static constexpr std::array<std::string_view, 3> kKindNames = {"tensor", "distinct", "offsets"};

  std::string name;
  Kind kind = plain;
  ShapePattern shape{};
  std::optional<DType> dtype{};  // or else the case's
  Strides layouts = Strides::strided;
  // `high` is the last of offsets, and is itself left out of any other range.
  std::optional<Limit> low{};
  std::optional<Limit> high{};
  std::vector<double> also{};
  bool has_gradient = false;
  bool is_mutated = false;

  bool may_overlap() const { return kind == plain && !is_mutated; }
};

// The part that a saved case holds.
struct CheckDefinition {
  std::string name;
  std::string json;  // as it was read
  std::vector<DeclaredTensor> tensors{};
  // Python's text for each value of a list.
  std::map<std::string, std::vector<std::string>> choices{};
  std::map<std::string, Expression> numbers{};   // of opjury.size
  std::map<std::string, int64_t> least_sizes{};  // of those that `sizes` lists
  Strides layouts = Strides::strided;            // of the drawn gradients
  bool takes_special = false;
  // Triton's interpreter was switched on, so a replay needs it too.
  bool is_interpreted = false;
  balls::Leeway leeway = balls::Leeway::standard;

  // In the order in which they first appear.
  std::vector<std::string> size_names() const;
  bool has_batch() const;
  bool has_gradients() const;
  // The first tensor that has the case's dtype, or else the first of all.
  size_t dtype_input() const;
  Strides layouts_of(size_t input) const {
    return input < tensors.size() ? tensors[input].layouts : layouts;
  }
};

// The part that only says which cases to try. By default, any.
struct CheckSearch {
  std::map<std::string, Dims> sizes{};  // ascending
  std::vector<DType> dtypes{};
  bool has_condition = false;

  // The nearest allowed value at or below this one, or else the least.
  int64_t at_most(const std::string& size, int64_t value) const;
  // The same upwards.
  int64_t at_least(const std::string& size, int64_t value) const;
};

}  // namespace opjury::harness
