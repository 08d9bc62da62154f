// Chooses the generated part of the conformance suite. `select_suite FOLDER [OP...]` adds to each
// operator's file a few small cases, which cover all that many thousands do and the file did not.

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "harness/operators/calls.h"
#include "harness/sources/files/case_files.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/generate/generator.h"
#include "tools/suite/coverage.h"

namespace opjury::harness {
namespace {

constexpr uint64_t kSeed = 0;
constexpr int64_t kDrawsPerWeight = 15'000;
constexpr int64_t kDenseDrawsPerWeight = 300;

struct Candidate {
  int64_t index;
  double cost;
  std::vector<size_t> entries;
};

// Large cases and long lines cost more, but only slowly, so that one case can stand for several.
double cost_of(const Problem& problem) {
  const double work = problem.reference ? oracle_work(problem.call, problem.outputs) : 0;
  return 1 + work / 20'000 + static_cast<double>(problem.call.inputs.size()) / 8;
}

// For a kernel that declares one dtype, rank and layout: each feature on its own, at each rank.
std::set<std::string> coverage_by_rank(const Problem& problem) {
  const int64_t rank = std::ssize(problem.test.shape(0));
  if (problem.is_weak() || rank > 5 || !Scope{.ranks = {rank}}.has_rank(problem.test)) return {};
  std::set<std::string> covered;
  for (const std::string& feature : features_and_sizes(problem))
    covered.insert(fmt::format("{} at {}", feature, rank));
  return covered;
}

// A cell of the matrix speaks of one call, on the implementation that the target picks.
Case plain_case(const Generator& generator, int64_t index) {
  Case test = generator.at(kSeed, index);
  test.history.clear();
  test.execution.repeats = 1;
  test.execution.exhaustive = false;
  return test;
}

using CoverageOf = std::set<std::string> (*)(const Problem&);

std::vector<int64_t> choose_indices(const Generator& generator, int64_t draws, CoverageOf coverage,
                                    const std::set<std::string>& covered) {
  std::map<std::string, size_t> numbers;
  std::vector<Candidate> candidates;
  for (int64_t index = 0; index < draws; ++index) {
    const Problem problem(plain_case(generator, index));
    Candidate& candidate = candidates.emplace_back(Candidate{index, cost_of(problem)});
    for (const std::string& entry : coverage(problem)) {
      if (!covered.contains(entry))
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

void write_cases(const Scope& scope, int64_t draws, CoverageOf coverage,
                 std::span<const SavedCase> present, std::ostream& file) {
  std::set<std::string> covered;
  for (const SavedCase& saved : present) {
    const Problem problem(saved.test);
    const bool is_in_scope = scope.dtypes.contains(saved.test.dtype()) &&
                             (scope.invalid_calls || problem.reference) &&
                             scope.layout_of(problem.call.inputs, problem.out_buffers);
    if (is_in_scope) covered.merge(coverage(problem));
  }
  const Generator generator(scope);
  for (int64_t index : choose_indices(generator, draws, coverage, covered)) {
    Case test = plain_case(generator, index);
    test.expect = Problem(test).expectation();
    for (ExpectedOutput& output : test.expect->outputs) output.data.reset();
    file << case_text(test) << '\n';
  }
}

bool write_suite(const std::string& folder, const Scope& named) {
  for (const Operator& op : operators()) {
    if (!named.has_op(op.name())) continue;
    const std::set<std::string> ops{op.name()};
    const std::string path = fmt::format("{}/{}.jsonl", folder, op.name());
    const std::vector<SavedCase> present = load_cases(std::vector{path}).cases;
    std::ofstream file(path, std::ios::app);
    write_cases({ops}, draws_for(op, kDrawsPerWeight), coverage_of, present, file);
    for (DType dtype : {DType::f32, DType::f16, DType::bf16}) {
      for (Layout layout : {Layout::row_major, Layout::channels_last}) {
        if (!op.takes(dtype)) continue;
        write_cases({ops, {dtype}, {}, {layout}, false, false, false, false},
                    std::max(draws_for(op, kDenseDrawsPerWeight), kDenseDrawsPerWeight),
                    coverage_by_rank, present, file);
      }
    }
    if (!file.flush()) return false;
  }
  return true;
}

}  // namespace
}  // namespace opjury::harness

int main(int argc, char** argv) try {
  namespace harness = opjury::harness;
  if (argc > 1 && harness::write_suite(argv[1], harness::scope_named({{argv + 2, argv + argc}})))
    return 0;
  std::fputs("usage: select_suite FOLDER [OP...]; the folder must exist and be writable\n", stderr);
  return 2;
} catch (const std::exception& error) {
  std::fprintf(stderr, "select_suite: %s\n", error.what());
  return 2;
}
