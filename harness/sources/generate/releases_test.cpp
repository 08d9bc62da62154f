#include "harness/sources/generate/releases.h"

#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include "harness/case/fill_bits.h"
#include "harness/operators/calls.h"
#include "harness/problem/limits.h"
#include "harness/problem/problem.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/generate/neighbour_steps.h"
#include "harness/support/data_folder.h"

namespace opjury::harness {
namespace {

Case centre_with_far_buffer() {
  return parse_case(R"({"op": "eigh", "inputs": [{"dtype": "c128", "shape": [1, 2, 2]}],
    "out": [{"strides": [5, 2]}, {"strides": [8589934592, 1, 2]}]})");
}

std::string hash_of_cases(const SeededCases& cases, int count) {
  uint64_t hash = 0;
  for (int index = 0; index < count; ++index) {
    for (char letter : case_text(cases(1, index))) hash = hash * 1099511628211U + letter;
  }
  return std::to_string(hash);
}

std::string hash_of_fills(const SeededCases& cases) {
  uint64_t hash = 0;
  for (int index = 0; index < 100; ++index) {
    const Problem problem(cases(1, index));
    for (const Values& values : problem.inputs) {
      for (double value : values.reals)
        hash = fill_bits(hash, std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value), 0);
      for (int64_t value : values.integers) hash = fill_bits(hash, value, 0);
    }
  }
  return std::to_string(hash);
}

// By the names of their lines in corpus/generator-N.txt.
std::map<std::string, std::string> hashes_of(int version) {
  const Scope core{core_operators()};
  const Scope narrow{
      core.ops, {DType::f32, DType::f16}, {2, 4}, {Layout::channels_last}, false, false, false,
      false};
  std::vector<Case> centres{parse_case(R"({"op": "conv", "attrs": {"strides": [2, 2]}, "inputs":
    [{"dtype": "f32", "shape": [4, 64, 57, 57]}, {"dtype": "f32", "shape": [96, 64, 3, 3]}]})")};
  const Generator generator(core);
  for (int index = 0; index < 200; ++index) centres.push_back(generator.at(2, index));

  const auto hash_of = [&](const Population& population, int count) {
    return hash_of_cases(released_generator(version, population), count);
  };
  std::map<std::string, std::string> hashes{
      {"core", hash_of({core}, 3000)},
      {"narrow", hash_of({narrow}, 1000)},
      {"huge", hash_of({core, Tier::huge}, 2000)},
      {"huge-narrow", hash_of({narrow, Tier::huge}, 200)},
      {"around", hash_of({.scope = core, .centres = centres}, 3000)},
      {"around-narrow", hash_of({.scope = narrow, .centres = centres}, 1000)},
      {"around-far", hash_of({.scope = core, .centres = {centre_with_far_buffer()}}, 300)}};
  for (const Operator& op : operators()) {
    const SeededCases cases = released_generator(version, {.scope = {.ops = {op.name()}}});
    hashes[op.name()] = hash_of_cases(cases, 300) + " " + hash_of_fills(cases);
  }
  return hashes;
}

// Saved seeds depend on these cases. Each version's file has the lines that it changes.
TEST(Generator, IsPinned) {
  std::map<std::string, std::string> pins;
  for (int version : generator_versions()) {
    const std::string path = fmt::format("corpus/generator-{}.txt", version);
    std::istringstream lines(read_text_file(data_folder() / path, {}));
    for (std::string name; lines >> name >> std::ws;) std::getline(lines, pins[name]);
    for (const auto& [name, hash] : hashes_of(version))
      EXPECT_EQ(pins[name], hash) << path << " lacks the line: " << name << " " << hash;
    if (HasFailure()) return;
  }
}

TEST(Generator, VersionFourDropsOnlyTheBuffersThatArePastTheLimits) {
  const Population population{.centres = {centre_with_far_buffer()}};
  const SeededCases third = released_generator(3, population);
  const SeededCases fourth = released_generator(4, population);
  int dropped = 0;
  int kept = 0;
  for (int index = 0; index < 300; ++index) {
    Case expected = third(1, index);
    if (!can_run(expected)) {
      expected.out.reset();
      ++dropped;
    }
    kept += expected.out ? 1 : 0;
    ASSERT_EQ(case_text(fourth(1, index)), case_text(expected));
    ASSERT_TRUE(can_run(expected)) << case_text(expected);
  }
  EXPECT_GT(dropped, 0);
  EXPECT_GT(kept, dropped);
}

}  // namespace
}  // namespace opjury::harness
