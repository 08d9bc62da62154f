#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/judge/verdict.h"
#include "harness/shrink/features.h"

namespace opjury::harness {

// A case, and where it came from.
struct Entry {
  Case test;
  std::string place{};  // of a saved case
  std::optional<uint64_t> seed{};
  std::optional<int64_t> index{};
};

// One seat's failure on one case.
struct Incident {
  Entry entry;
  size_t seat;
  Failure failure;
  Signature signature;
  // Gives up to this many of the cases that the seat's process had last seen, oldest first.
  std::function<std::vector<Case>(size_t most)> recall{};
};

}  // namespace opjury::harness
