#pragma once

#include <optional>
#include <string>

#include "oracles/variant.h"
#include "reports/report.h"

namespace opjury::harness {

using reports::Kind;
using reports::Skip;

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
  // How it shows, without any size or value: see symptom.h.
  std::string symptom{};
  // Where in the target it came from, as far as a crash or a rejection tells.
  std::string site{};
  // The target agrees with the naive oracle, and the case's `expect` with neither.
  bool only_against_expect = false;
};

// Whether they may be one fault's.
inline bool are_alike(const Failure& a, const Failure& b) {
  return family_of(a.kind) == family_of(b.kind) && a.in_inference == b.in_inference &&
         a.variant.implementation == b.variant.implementation;
}

// Keeps whichever failure has the kind that comes first.
inline void keep_first_kind(std::optional<Failure>& kept, std::optional<Failure> other) {
  if (other && (!kept || other->kind < kept->kind)) kept = std::move(other);
}

struct Skipped {
  Skip kind;
  std::string reason;
};

// What came of a target's inference, or of one variant's run.
struct Answer {
  enum Result : uint8_t { passed, failed, rejected, skipped };

  std::optional<Variant> variant;  // none for inference
  Result result;
  std::optional<Skipped> skip{};
  std::string exception{};
  std::string rewriting{};
};

// One target on one case.
struct Verdict {
  std::optional<Failure> failure{};
  // Set where the case was not judged.
  std::optional<Skipped> unsupported{};
  // The case has `out`, and the target, which takes none, was judged without it.
  bool skipped_out = false;
  // The target takes only other layouts than the case's, and was judged in one of those.
  bool was_relaid = false;

  std::vector<Answer> answers{};

  bool passed() const { return !failure && !unsupported; }
};

inline Verdict skipped_as(Skip kind, std::string reason) {
  return {.unsupported = Skipped{kind, std::move(reason)}};
}

}  // namespace opjury::harness
