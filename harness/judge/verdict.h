#pragma once

#include <optional>
#include <string>

#include "oracles/variant.h"
#include "reports/report.h"

namespace opjury::harness {

using reports::Kind;

// A stray write crashes where it meets a guard page and is seen in a margin elsewhere: one fault.
inline Kind family_of(Kind kind) { return kind == Kind::out_of_bounds ? Kind::crash : kind; }

struct Failure {
  Kind kind = Kind::crash;
  std::string message{};
  std::optional<reports::Mismatch> mismatch{};
  // The mismatch's actual value as a number, to compare it with another target's.
  double actual = 0;
  Variant variant{};
  std::string setup{};
  bool in_inference = false;
  // How many of the case's repeats it took.
  int64_t calls = 1;
  // The target agrees with the naive oracle, and the case's `expect` with neither.
  bool only_against_expect = false;
};

// Keeps whichever failure has the kind that comes first.
inline void keep_first_kind(std::optional<Failure>& kept, std::optional<Failure> other) {
  if (other && (!kept || other->kind < kept->kind)) kept = std::move(other);
}

// One target on one case.
struct Verdict {
  std::optional<Failure> failure{};
  // Set where the target declined the case.
  std::optional<std::string> unsupported{};
  // The case has `out`, and the target, which takes none, was judged without it.
  bool skipped_out = false;

  bool passed() const { return !failure && !unsupported; }
};

}  // namespace opjury::harness
