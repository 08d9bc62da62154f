#pragma once

// EXPECT_TRUE(opjury::SurvivesFuzzing({.ops = "abs"}, kernel));

#include <gtest/gtest.h>

#include "opjury/fuzz.h"

namespace opjury {

inline ::testing::AssertionResult SurvivesFuzzing(const FuzzOptions& options,
                                                  const FuzzedKernel& kernel) {
  const FuzzResult result = fuzz(options, kernel);
  return ::testing::AssertionResult(result.passed) << "\n" << result.summary;
}

}  // namespace opjury
