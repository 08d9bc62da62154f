#pragma once

// The features of a case. Those that are left in a shrunk case are what its failure needs.

#include <map>
#include <set>
#include <string>

#include "harness/operators/calls.h"
#include "harness/problem/problem.h"

namespace opjury::harness {

using Features = std::set<std::string>;

// Attributes, layouts and ways of running: all that shows without the values. They are coarse, so
// that one fault has one set of them.
Features call_features(const Case& test, bool is_valid);

// A valid call's optional inputs, and what its operator sees in it. None while a size is unknown.
std::vector<Feature> own_features(const Case& test);

// Rank 0 is a special case with faults of its own, and no simpler than a single element.
bool has_scalar_input(const Case& test);

// Small whole numbers and eighths, as an exact fill gives.
bool is_plain_value(double value);

// "gapped input", "channels-last input" and so on, for a known spec; nothing for a row-major one.
std::string layout_name(const TensorSpec& spec);

// Whether a feature is one of those, or another that strides bring about.
bool is_layout_feature(const std::string& name);
// With every tensor row-major.
Case without_layouts(Case test);

// Sizes above 1 and long mantissas are needs that only give a fault room to show.
inline bool only_gives_room(const std::string& need) {
  return need.ends_with(" > 1") || need == "long mantissas";
}

// "NaN", "infinity", "subnormals" and "long mantissas".
Features value_features(std::span<const Values> inputs);

// The columns of the conformance matrix that a problem counts in, its dtype among them.
Features matrix_features(const Problem& problem);

// What tells one failure's case from another's.
class Fingerprint {
 public:
  // `variant` is the one that failed.
  Fingerprint(const Problem& problem, bool in_inference, const Variant& variant = {});

  // Whether `other` is of the same implementation, has all of these features, and is at least as
  // large in every role.
  bool covers(const Fingerprint& other) const;
  size_t shared_features(const Fingerprint& other) const;

  // Empty for a valid call.
  const std::string& broken_rule() const { return broken_rule_; }

  // The features, and the roles that must be above 1. For a shrunk case, a finding's identity.
  std::vector<std::string> needs() const;

 private:
  // One fault often lies in several, so it is no need; but a fault in one says nothing of another.
  std::string implementation_;
  std::string broken_rule_;
  Features features_;
  Features large_roles_;
  std::map<std::string_view, double> sizes_;  // the product of the extents in each role
};

}  // namespace opjury::harness
