#pragma once

// The form of an operator's calls: its operands, their dtypes, and its attributes.

#include "opjury/plugin.h"
#include "oracles/naive/checks.h"

namespace opjury::harness {

struct Operand {
  // Data and weights are what a sum of products multiplies. A window takes its size from weights.
  // A gradient has the shape of a forward output, and is the last input of its call.
  enum Role : uint8_t { data, weights, bias, index, scale, zero_point, mask, gradient };
  enum Count : uint8_t { one, optional, one_or_more };

  std::string name;  // plugins look it up by this, and a finding that needs it says so
  Role role = data;
  Count count = one;
  // Into Signature::dtypes. The inputs of one type all have the same dtype.
  size_t type = 0;
  bool may_be_overwritten = false;

  static constexpr size_t kAnyType = SIZE_MAX;

  const char* same_dtype_rule() const {
    return role == zero_point ? "a zero point has its tensor's dtype" : "inputs have one dtype";
  }
  // Of a spatial operator: whether it is [N, C, spatial...], as the first input is.
  static bool is_spatial(Role role) { return role == data || role == gradient; }
};

struct Output {
  std::string name;
  std::string only_with{};             // the flag that asks for it, if one does
  Operand::Role role = Operand::data;  // of a gradient, that of its input
};

// A field of a plugin's call, as of ABI 1. An int32_t takes a flag, or the position of a choice.
using PluginField = std::variant<int32_t OpjuryCall::*, int64_t OpjuryCall::*, double OpjuryCall::*,
                                 const char * OpjuryCall::*, const int64_t * OpjuryCall::*,
                                 int64_t (OpjuryCall::*)[3]>;

struct AttributeSpec {
  // An axis is an integer that counts along the first output's shape, from either end.
  enum Type : uint8_t { flag, integer, axis, real, choice, list };
  enum Presence : uint8_t { defaulted, optional, required };

  std::string name;
  Type type;
  Presence presence = defaulted;
  // The default. For a list by spatial axis, even a required one, it is the entry for a new axis.
  Attribute usual = false;
  // One, or one for the beginnings and one for the ends. A new attribute needs none, since plugins
  // look it up by name.
  std::vector<PluginField> fields{};
  // Of a list by spatial axis: 1, or 2 for all the beginnings and then all the ends.
  int64_t per_axis = 0;
  // Simplest first, in their usual letter case.
  std::vector<std::string> choices{};
  // How a finding says that it needs this, where the name alone would read badly.
  std::string phrase{};
  // How keen the shrinker is to be rid of it. What says in a second way what another attribute can
  // is heavier, so that one fault has one form.
  double weight = 1;

  bool is_default(const Attribute& value) const;
  // Where a value stands among the choices, in any letter case.
  std::optional<size_t> position_of(const Attribute& value) const;
};

struct Signature {
  std::string name;
  // What each type may be. The first is that of the first input, and is called the call's dtype.
  std::vector<DTypeSet> dtypes;
  // Only the last ones before any gradient are optional, and only the very last is repeated.
  std::vector<Operand> inputs{{"X"}};
  std::vector<Output> outputs{{"Y"}};
  std::vector<AttributeSpec> attributes{};

  // Null for an attribute that the operator does not have.
  const AttributeSpec* find(std::string_view attribute) const;
  // Of a call with `count` inputs. A position past the last is the last's.
  const Operand& input(size_t position, size_t count = 0) const {
    const bool is_gradient = position + 1 == count && inputs.back().role == Operand::gradient;
    return is_gradient ? inputs.back() : inputs[std::min(position, inputs.size() - 1)];
  }
  // The rule that an input breaks with a dtype outside its type.
  std::string dtype_rule(const Operand& operand) const;
  size_t fewest_inputs() const;
  size_t most_inputs() const;

  // Reads a call's attributes, each of which is checked only then. The call must outlive it.
  naive::Checker read(const Call& call) const;
  // The same, after checking the attributes' names, the required ones, and the inputs' dtypes.
  naive::Checker check(const Call& call) const;
};

}  // namespace opjury::harness
