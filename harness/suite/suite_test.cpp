#include <gmock/gmock.h>

#include <algorithm>

#include "harness/case/case_files.h"
#include "harness/data_folder.h"
#include "harness/generate/generator.h"
#include "harness/suite/coverage.h"

namespace opjury::harness {
namespace {

TEST(Suite, CoversEveryRuleAndAllThatAnotherSeedReaches) {
  const SavedCases suite =
      load_cases(std::vector{(data_folder() / "corpus" / "conformance").string()});
  ASSERT_THAT(suite.errors, testing::IsEmpty());
  std::set<std::string> covered;
  for (const SavedCase& saved : suite.cases) covered.merge(coverage_of(Problem(saved.test)));

  const Generator generator({});
  std::set<std::string> reached;
  for (int index = 0; index < 20'000; ++index) {
    const Problem problem(generator.at(6, index));
    const std::set<std::string> entries = coverage_of(problem);
    if (problem.validity != Validity::valid) {
      EXPECT_TRUE(covered.contains(*entries.begin())) << *entries.begin();
    }
    reached.insert(entries.begin(), entries.end());
  }
  std::vector<std::string> missing;
  std::ranges::set_difference(reached, covered, std::back_inserter(missing));
  EXPECT_GT(reached.size(), 5000);
  EXPECT_THAT(missing, testing::IsEmpty());
}

}  // namespace

}  // namespace opjury::harness
