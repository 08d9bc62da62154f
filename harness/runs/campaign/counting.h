#pragma once

// A verdict's share in a report's counts.

#include "harness/judge/verdict.h"
#include "harness/problem/features.h"

namespace opjury::harness {

// What the counts need to know of a case.
struct CountedCase {
  std::string op{};
  bool is_valid = false;
  Problem::Elements elements{};
  bool is_weak = false;
  // Its columns in the conformance matrix, if there is one.
  Features features{};

  bool has_values_to_judge() const { return elements.judged > 0 && !is_weak; }
};

// `runs` is false for a participant that has only inference.
void count_verdict(const CountedCase& test, const Verdict& verdict, bool runs,
                   reports::Participant& participant);

}  // namespace opjury::harness
