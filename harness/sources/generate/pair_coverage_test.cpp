#include "harness/sources/generate/pair_coverage.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "harness/sources/generate/releases.h"

namespace opjury::harness {
namespace {

constexpr int64_t kLeastCases = 2000;
constexpr int64_t kCases = 20000;

bool has_every_pair(const reports::FeaturePairs& pairs) {
  return std::ranges::none_of(pairs.counts,
                              [](const auto& row) { return std::ranges::count(row, 0) > 0; });
}

// The generators' weights are tuned to this: it names the pairs that are too rare.
TEST(PairCoverage, EveryPairThatCanOccurDoesAndNoOther) {
  std::vector<std::string> missed;
  std::vector<std::string> impossible;
  for (const Operator& definition : operators()) {
    const std::string& op = definition.name();
    const SeededCases cases = released_generator(generator_versions().back(), {{.ops = {op}}});
    std::map<std::string, reports::FeaturePairs> coverage;
    PairCounter counter({}, coverage);
    counter.count(op, FeatureBits(1));
    const reports::FeaturePairs before = coverage.at(op);
    for (int64_t index = 0; index < kCases; ++index) {
      if (index % kLeastCases == 0 && has_every_pair(coverage.at(op))) break;
      const Case test = cases(1, index);
      if (test.name.empty() && !test.infer_only) counter.count(op, counted_features_of(test));
    }
    const auto& [features, counts] = coverage.at(op);
    for (size_t row = 0; row < features.size(); ++row) {
      for (size_t column = 0; column <= row; ++column) {
        const std::string pair = op + ": " + features[row] + " with " + features[column];
        const bool is_exclusive = before.counts[row][column] == reports::FeaturePairs::kExclusive;
        if (counts[row][column] == 0) missed.push_back(pair);
        if (is_exclusive && counts[row][column] > 0) impossible.push_back(pair);
      }
    }
  }
  EXPECT_THAT(missed, testing::IsEmpty());
  EXPECT_THAT(impossible, testing::IsEmpty());
}

}  // namespace

}  // namespace opjury::harness
