#pragma once

// Parts that several operators' definitions are made of.

#include "harness/case/fill_bits.h"
#include "harness/operators/calls.h"

namespace opjury::harness {

inline constexpr ExtentRole kBatch{"batch", 4, ExtentRole::batch};

template <class T>
void prepend(std::vector<T>& list, const std::vector<T>& first) {
  list.insert(list.begin(), first.begin(), first.end());
}
template <class T>
void append(std::vector<T>& list, const std::vector<T>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

inline void add_input(Case& test, DType dtype, Dims shape) {
  test.inputs.push_back({{dtype, std::move(shape)}});
}

inline int64_t rank_of(const Case& test, size_t input = 0) {
  return input < test.inputs.size() ? std::ssize(test.shape(input)) : 0;
}

inline int64_t integer_or(const Case& test, std::string_view attribute, int64_t fallback) {
  const auto* value = test.find<int64_t>(attribute);
  return value != nullptr ? *value : fallback;
}

inline AttributeSpec flag_attribute(const char* name, int32_t OpjuryCall::*field) {
  return {name, AttributeSpec::flag, AttributeSpec::defaulted, false, {field}};
}

// `axis`, which is required unless it has a default.
AttributeSpec axis_attribute(std::optional<int64_t> usual = {});

// The `axis` attribute counted from the front, in a tensor of this rank.
int64_t axis_from_front(const Case& test, int64_t rank);

// What an axis attribute becomes when axis `dropped` of a tensor of this rank goes.
int64_t axis_after_drop(int64_t axis, int64_t dropped, int64_t rank);

// Just past, at or before a length at which kernels go from one block to several.
int64_t draw_past_block(Choices& choices);

// The numbered decisions of an operator's own fill about one input.
class Dice {
 public:
  Dice(const Fill& fill, size_t input) : key_(stream_key(~fill.seed, input)) {}

  uint64_t bits(uint64_t question) const { return bits_at(key_, question); }
  uint64_t below(uint64_t question, uint64_t bound) const { return bits(question) % bound; }
  template <class T>
  T pick(uint64_t question, std::initializer_list<T> options) const {
    return options.begin()[below(question, options.size())];
  }

 private:
  uint64_t key_;
};

// Scales an exact or a real fill by a power of two, so that its values are about 1.
void bring_near_one(const Fill& fill, Values& values);

// One input of any shape.
void draw_one_input(Choices& choices, DType dtype, Case& test);
// Each size of the first input, on its own.
std::vector<Extent> first_input_extents(const Case& test);
// The first input without each of its axes in turn.
std::vector<Case> without_each_axis(const Case& test);
// The same, with `axis` kept in step, and the case with a negative `axis` counted from the front.
std::vector<Case> simpler_axis_forms(const Case& test);
// Adds the case with a negative `axis` counted from the front.
void add_positive_axis(std::vector<Case>& forms, const Case& test, int64_t rank);
inline const Feature kNegativeAxis{"negative axis", "a negative axis"};
std::vector<Feature> negative_axis_feature(const Case& test);

CountedFeature counted(std::string name, const OfCase<bool>& holds, std::string group = "");
// The attribute is there, with another value than its default.
CountedFeature counted_attribute(const std::string& attribute, std::string group = "",
                                 std::vector<std::string> excludes = {});
// The enum attribute has this value, in either letter case.
CountedFeature counted_enum(const char* attribute, std::string_view value,
                            std::vector<std::string> excludes = {});
CountedFeature counted_negative_axis();
// Whether a size is more than a vector of 8, and no whole number of them.
inline bool has_tail(int64_t size) { return size > 8 && size % 8 != 0; }

// For Editing::batched_inputs: the first input, if it has an axis.
size_t first_input_if_any_axis(const Case& test);

// For a rule that any case can be made to break.
Breaker always(std::string rule, std::function<void(Choices& choices, Case& test)> edit);
Breaker not_positive(const std::string& attribute);
Breaker missing(const char* attribute);
Breaker bad_value(std::string rule, const std::string& attribute, std::vector<Attribute> values);
Breaker bad_flag(const std::string& attribute);
Breaker bad_enum(const std::string& attribute, std::vector<std::string> near_misses);
// The `axis`, in a tensor with `extra_axes` more than the first input.
Breaker axis_out_of_range(int64_t extra_axes = 0);
// One of the first `inputs` gets an axis more or fewer.
Breaker wrong_rank(const char* rule, size_t inputs);

// Changes a size by one, staying at or above `least`.
void nudge(Choices& choices, int64_t& size, int64_t least = 1);

}  // namespace opjury::harness
