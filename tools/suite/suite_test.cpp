#include <gmock/gmock.h>

#include <algorithm>

#include "harness/sources/files/case_files.h"
#include "harness/sources/generate/generator.h"
#include "harness/support/data_folder.h"
#include "tools/suite/coverage.h"

namespace opjury::harness {
namespace {

TEST(Suite, CoversEveryRuleAndAllThatAnotherSeedReaches) {
  const SavedCases suite =
      load_cases(std::vector{(data_folder() / "corpus" / "conformance").string()});
  ASSERT_THAT(suite.errors, testing::IsEmpty());
  std::set<std::string> covered;
  for (const SavedCase& saved : suite.cases) covered.merge(coverage_of(Problem(saved.test)));

  std::set<std::string> reached;
  const auto draw = [&](const std::set<std::string>& ops, int64_t count) {
    const Generator generator({ops});
    for (int64_t index = 0; index < count; ++index) {
      const Problem problem(generator.at(6, index));
      const std::set<std::string> entries = coverage_of(problem);
      reached.insert(entries.begin(), entries.end());
    }
  };
  draw(core_operators(), 20'000);
  for (const Operator& op : operators()) {
    if (!op.is_core) draw({op.name()}, draws_for(op, 400));
  }
  std::vector<std::string> missing;
  std::ranges::set_difference(reached, covered, std::back_inserter(missing));
  EXPECT_GT(reached.size(), 5000);
  EXPECT_THAT(missing, testing::IsEmpty()) << "select_suite adds the cases that are missing";
}

}  // namespace

}  // namespace opjury::harness
