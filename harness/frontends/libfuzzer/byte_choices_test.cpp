#include "harness/frontends/libfuzzer/byte_choices.h"

#include <gtest/gtest.h>

#include "harness/sources/files/case_json.h"
#include "harness/sources/generate/generator.h"

namespace opjury::harness {
namespace {

TEST(ByteChoices, NearbyBytesGiveNearbyValuesAndReachThemAll) {
  for (uint64_t bound : {1, 2, 7, 100, 256}) {
    uint64_t previous = 0;
    for (int byte = 0; byte < 256; ++byte) {
      const uint64_t value = ByteChoices({static_cast<uint8_t>(byte)}, 0).below(bound);
      ASSERT_LE(value - previous, byte == 0 ? 0U : 1U) << byte << " below " << bound;
      previous = value;
    }
    EXPECT_EQ(previous, bound - 1);
  }
}

TEST(ByteChoices, AWideRangeTakesMoreBytes) {
  for (uint64_t bound : {uint64_t{257}, uint64_t{1} << 40, UINT64_MAX})
    EXPECT_EQ(ByteChoices(std::vector<uint8_t>(8, 0xFF), 0).below(bound), bound - 1);
}

TEST(ByteChoices, TheBytesUsedDrawTheSameCaseAgain) {
  const Generator generator{Scope{}};
  for (uint32_t seed = 0; seed < 300; ++seed) {
    ByteChoices first({}, seed);
    const std::string text = case_text(generator.draw(first));
    ByteChoices second({first.used().begin(), first.used().end()}, seed + 1);
    ASSERT_EQ(case_text(generator.draw(second)), text);
  }
}

}  // namespace
}  // namespace opjury::harness
