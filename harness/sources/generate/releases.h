#pragma once

// Every released generator. Each gives the same cases for good, so that a saved seed outlives an
// upgrade. Only a case that was too large ever to be run may be mended.

#include <functional>
#include <vector>

#include "harness/case/fill_bits.h"
#include "harness/sources/generate/generator.h"

namespace opjury::harness {

// What the cases of a run are drawn from.
struct Population {
  Scope scope{};
  Tier tier = Tier::usual;
  // With any of these, the cases are their neighbours.
  std::vector<Case> centres{};
};

using SeededCases = std::function<Case(uint64_t seed, uint64_t index)>;

// The choices with which a case is changed after it is drawn.
inline auto keyed_choices(uint64_t key) {
  return ChoicesBy(
      [key, drawn = uint64_t{0}](uint64_t bound) mutable { return bits_at(key, drawn++) % bound; });
}

// The ready-made targets had only core operators before this generator. The earlier ones still take
// only those from them, so that `--seed 1 --index 7 --target onednn` keeps its case.
inline constexpr int kFirstWithWiderTargets = 6;

// Oldest first. The last is the default.
std::vector<int> generator_versions();

// Throws BadInput for a version that this program lacks.
void check_generator_version(int version);

// Throws BadInput for such a version, and where the population has no case.
SeededCases released_generator(int version, const Population& population);

}  // namespace opjury::harness
