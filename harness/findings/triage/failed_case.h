#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/judge/judge.h"
#include "harness/problem/features.h"

namespace opjury::harness {

// A case, and where it came from.
struct SourcedCase {
  Case test;
  std::string place{};  // of a saved case
  std::optional<uint64_t> seed{};
  std::optional<int64_t> index{};
};

// One participant's failure on one case.
struct FailedCase {
  SourcedCase entry;
  size_t participant;
  Failure failure;
  Fingerprint fingerprint;
  // Gives up to this many of the cases that the participant's process had last seen, oldest first.
  std::function<std::vector<Case>(size_t most)> recall{};
  // What was left out to see this failure, since a known one came before it.
  JudgeOptions unmasking{};
  // Where shrinking had got to when it was cut short. `failure` is then this one's.
  std::optional<Case> simplest{};

  const Case& latest() const { return simplest ? *simplest : entry.test; }
};

}  // namespace opjury::harness
