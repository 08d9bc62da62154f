#pragma once

// One operator call with its data, as docs/reference/cases.md describes it.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ops/call.h"
#include "oracles/values.h"
#include "oracles/variant.h"
#include "reports/bad_input.h"

namespace opjury::harness {

inline constexpr int kCaseFormat = 1;
inline constexpr int kFillVersion = 3;
inline constexpr int64_t kMaxRank = 32;

using reports::BadInput;

struct Input {
  TensorSpec spec;
  std::optional<Values> data{};
  // What inference is not shown of a known shape: a bit for each axis, or the whole of it.
  uint32_t hidden_axes = 0;
  bool hidden_rank = false;

  bool is_hidden() const { return hidden_axes != 0 || hidden_rank; }
  TensorSpec visible_spec() const;
};

enum class FillKind : uint8_t { exact, real, special, classes, structured };

struct Fill {
  FillKind kind = FillKind::exact;
  uint64_t seed = 0;

  // The first that had this kind.
  int version() const {
    return kind == FillKind::structured ? 3 : kind == FillKind::classes ? 2 : 1;
  }

  bool operator==(const Fill&) const = default;
};

// Which end of each buffer lies against a guard page.
enum class Guard : uint8_t { end, start };

inline constexpr int64_t kMostRepeats = 1 << 20;

// How the tensors lie in memory, beyond what their strides say. A case has at most one of these.
struct Buffers {
  // These inputs start at one address, and the first of them gives the others their values.
  Dims same{};
  // The last two hold only for a target that declares them.
  bool in_place = false;         // the first output's buffer is the first input
  std::vector<Dims> reversed{};  // for each input, the axes whose strides are negative

  bool operator==(const Buffers&) const = default;
};

// How a case is run. None of it may change the result.
struct Execution {
  Variant variant{};  // judged first, where the target has it
  int64_t threads = 1;
  bool split_finely = false;
  Guard guard = Guard::end;
  int64_t offset = 0;  // elements between each buffer and its guard page
  // Which of the target's process-wide set-ups runs the case. Without one, the case picks its own.
  std::string setup{};
  // How often the call is made. Each answer is judged.
  int64_t repeats = 1;
  // Above 1, the target's batch is this many times as long, with zeros between the case's own
  // items. Only those are judged.
  int64_t spread = 1;
  // The target also runs the implementations that it would not pick by itself.
  bool exhaustive = false;
  Buffers buffers{};

  bool operator==(const Execution&) const = default;
};

struct ExpectedOutput {
  TensorSpec spec;
  std::optional<Values> data{};
};

enum class Validity : uint8_t { valid, invalid, invalid_values };

struct Expectation {
  Validity validity = Validity::valid;
  std::vector<ExpectedOutput> outputs{};
};

struct Case {
  std::string op;
  Attributes attrs{};
  std::vector<Input> inputs{};
  Fill fill{};
  // The strides of each output buffer that the caller provides.
  std::optional<std::vector<Dims>> out{};
  std::optional<Expectation> expect{};
  Execution execution{};
  // Calls that the target gets first. Their answers are not judged.
  std::vector<Case> history{};
  bool infer_only = false;
  std::string name{};
  std::string source{};
  // Of a check: the first input that has no dtype of its own, and its saved program as JSON.
  size_t dtype_input = 0;
  std::string program{};

  // What a target sees, and the same with nothing hidden.
  Call call() const;
  Call actual_call() const;

  // Of the first input, unless a check says otherwise.
  DType dtype() const {
    return dtype_input < inputs.size() ? inputs[dtype_input].spec.dtype : DType::f32;
  }
  Dims& shape(size_t input) { return inputs.at(input).spec.shape.value(); }
  const Dims& shape(size_t input) const { return inputs.at(input).spec.shape.value(); }

  // The attribute, if it is there and of this type.
  template <class T>
  T* find(std::string_view attribute) {
    const auto found = attrs.find(attribute);
    return found == attrs.end() ? nullptr : std::get_if<T>(&found->second);
  }
  template <class T>
  const T* find(std::string_view attribute) const {
    return const_cast<Case*>(this)->find<T>(attribute);
  }
};

// conv[group=2 strides=2,2] f32[1,4,5,5] f32[6,2,3,3]
std::string case_line(const Case& test);

}  // namespace opjury::harness
