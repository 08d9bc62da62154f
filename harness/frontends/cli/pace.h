#pragma once

// Triton's interpreter takes milliseconds for each program of a grid, so a few long calls would use
// up a check's time. A pace learns which sizes make a kernel slow, and has such calls come seldom.

#include <map>

#include "harness/sources/generate/check_cases.h"
#include "harness/targets/worker/worker.h"

namespace opjury::harness {

class Pace {
 public:
  // Nothing for a kernel that is not interpreted.
  static std::optional<Pace> of_kernel(const CheckCases& cases, Worker& worker);

  // Which of the seed's calls takes the place of this one. Other places get other calls.
  int64_t call_for(uint64_t seed, int64_t place) const;

 private:
  explicit Pace(const CheckCases& cases) : cases_(cases), least_(cases.least()) {}

  // The call's steps, over those of the least one.
  double growth_of(const Case& test) const;

  const CheckCases& cases_;
  Case least_;
  double least_steps_ = 0;
  // What each further unit of a size adds to the growth.
  std::map<std::string, double> slopes_;
};

}  // namespace opjury::harness
