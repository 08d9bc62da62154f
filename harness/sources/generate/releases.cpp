#include "harness/sources/generate/releases.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/case/fill_bits.h"
#include "harness/operators/calls.h"
#include "harness/sources/generate/corners.h"
#include "harness/sources/generate/layouts.h"
#include "harness/sources/generate/neighbour_steps.h"
#include "harness/sources/generate/neighbours.h"

namespace opjury::harness {
namespace {

SeededCases first_cases(const Population& population, const SeededCases& /*earlier*/) {
  if (population.centres.empty())
    return std::bind_front(&Generator::at, Generator(population.scope, population.tier));
  return std::bind_front(&Neighbours::at, Neighbours(population.centres, population.scope));
}

// An axis of size 1 may have any stride. Where it grows in a neighbour, the centre's output buffers
// can span more than a saved case may.
SeededCases drop_far_buffers(const Population& population, const SeededCases& earlier) {
  if (population.centres.empty()) return earlier;
  return [earlier](uint64_t seed, uint64_t index) {
    Case test = earlier(seed, index);
    if (test.out && !can_run(test)) test.out.reset();
    return test;
  };
}

SeededCases add_corners(const Population& population, const SeededCases& earlier) {
  if (population.tier == Tier::huge) return earlier;
  return std::bind_front(&Corners::at, Corners(population, earlier));
}

SeededCases add_late_layers(const Population& population, const SeededCases& earlier) {
  if (population.tier == Tier::huge || !population.centres.empty()) return earlier;
  return [scope = population.scope, earlier](uint64_t seed, uint64_t index) {
    // A prime, so that each shard of a run gets its share.
    constexpr uint64_t kPeriod = 67;
    Case test = earlier(seed, index);
    const std::optional<Drawing::Draw>& draw = operator_of(test).drawing.late_layer;
    if (!draw || index % kPeriod != kPeriod - 1 || !test.name.empty()) return test;
    auto choices = keyed_choices(stream_key(seed, ~index));
    Case layer{test.op};
    (*draw)(choices, test.dtype(), layer);
    if (!scope.has_rank(layer)) return test;
    draw_layouts(choices, scope, outputs_of(layer.call()), layer);
    draw_execution(choices, layer);
    return layer;
  };
}

struct Release {
  int version;
  // Makes its cases out of those of the row before.
  SeededCases (*layer)(const Population& population, const SeededCases& earlier);
};

// A row never changes. Other cases need a new row, and its pins in corpus/generator-N.txt.
constexpr Release kReleases[] = {{3, first_cases},
                                 {4, drop_far_buffers},
                                 {5, add_corners},
                                 {kFirstWithWiderTargets, add_late_layers}};

}  // namespace

std::vector<int> generator_versions() {
  std::vector<int> versions;
  for (const Release& release : kReleases) versions.push_back(release.version);
  return versions;
}

void check_generator_version(int version) {
  const std::vector<int> versions = generator_versions();
  if (std::ranges::count(versions, version) > 0) return;
  throw BadInput(fmt::format(
      "this opjury has generator versions {} to {}, and not {}; {}replay the run's report itself, "
      "whose findings hold their whole cases",
      versions.front(), versions.back(), version,
      version > versions.back() ? "use a newer opjury, or " : ""));
}

SeededCases released_generator(int version, const Population& population) {
  check_generator_version(version);
  SeededCases cases;
  for (const Release& release : kReleases) {
    if (release.version <= version) cases = release.layer(population, cases);
  }
  return cases;
}

}  // namespace opjury::harness
