// Chooses the generated part of the conformance suite: `select_suite FOLDER` writes a file for each
// operator, of few and small cases that together cover all that many thousands do.

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "harness/case/case_json.h"
#include "harness/generate/generator.h"
#include "harness/suite/coverage.h"
#include "oracles/naive/naive.h"

namespace opjury::harness {
namespace {

constexpr uint64_t kSeed = 0;
constexpr int64_t kDrawsPerWeight = 15'000;

struct Candidate {
  int64_t index;
  double cost;
  std::vector<size_t> entries;
};

// Large cases and long lines cost more, but only slowly, so that one case can stand for several.
double cost_of(const Problem& problem) {
  const double work = problem.reference ? naive::work(problem.call, problem.outputs) : 0;
  return 1 + work / 20'000 + static_cast<double>(problem.call.inputs.size()) / 8;
}

std::vector<int64_t> choose_indices(const Generator& generator, int64_t draws) {
  std::map<std::string, size_t> numbers;
  std::vector<Candidate> candidates;
  for (int64_t index = 0; index < draws; ++index) {
    const Problem problem(generator.at(kSeed, index));
    Candidate& candidate = candidates.emplace_back(Candidate{index, cost_of(problem)});
    for (const std::string& entry : coverage_of(problem)) {
      candidate.entries.push_back(numbers.try_emplace(entry, numbers.size()).first->second);
    }
  }
  std::vector<bool> is_covered(numbers.size());
  std::vector<int64_t> chosen;
  while (true) {
    for (Candidate& candidate : candidates) {
      std::erase_if(candidate.entries, [&](size_t entry) { return is_covered[entry]; });
    }
    std::erase_if(candidates, [](const Candidate& candidate) { return candidate.entries.empty(); });
    if (candidates.empty()) return chosen;
    const Candidate& best =
        *std::ranges::max_element(candidates, {}, [](const Candidate& candidate) {
          return static_cast<double>(candidate.entries.size()) / candidate.cost;
        });
    for (size_t entry : best.entries) is_covered[entry] = true;
    chosen.push_back(best.index);
  }
}

bool write_suite(const std::string& folder) {
  for (const Profile& profile : profiles()) {
    const Generator generator({.ops = {std::string(profile.name)}});
    std::ofstream file(fmt::format("{}/{}.jsonl", folder, profile.name));
    for (int64_t index : choose_indices(generator, kDrawsPerWeight * profile.weight)) {
      Case test = generator.at(kSeed, index);
      test.expect = Problem(test).expectation();
      for (ExpectedOutput& output : test.expect->outputs) output.data.reset();
      file << case_text(test) << '\n';
    }
    if (!file.flush()) return false;
  }
  return true;
}

}  // namespace
}  // namespace opjury::harness

int main(int argc, char** argv) try {
  if (argc == 2 && opjury::harness::write_suite(argv[1])) return 0;
  std::fputs("usage: select_suite FOLDER, which must exist and be writable\n", stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "select_suite: %s\n", error.what());
  return 2;
}
