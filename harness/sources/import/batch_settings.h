#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/sources/import/primitive.h"

namespace opjury::harness {

const Words& benchdnn_drivers();

// The options in force at one point of a batch file. Each holds until it is set again or reset.
class BatchSettings {
 public:
  // Throws BadInput for an unknown option or a wrong value.
  void set(const std::string& name, std::string_view values);
  bool has(const std::string& name) const { return options_.contains(name); }

  // Whether `--match` lets this problem through.
  bool admits(const std::string& problem) const;

  // Each option has a list of values, and a problem runs with every combination of them.
  double combinations() const;
  // Fills in one of them.
  void apply(int64_t combination, Primitive& primitive) const;

 private:
  std::map<std::string, std::vector<std::string>> options_;
  std::string pattern_;
};

}  // namespace opjury::harness
