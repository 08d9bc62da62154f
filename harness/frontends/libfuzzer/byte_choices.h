#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include "harness/case/choices.h"

namespace opjury::harness {

// A generator's decisions, read from a fuzzer's bytes. Each is a fraction of its range, so nearby
// bytes give nearby values. Nearly all take one byte, so a changed range shifts no later decision.
class ByteChoices final : public Choices {
 public:
  // Once the bytes run out, `seed` gives more.
  ByteChoices(std::vector<uint8_t> bytes, uint32_t seed) : bytes_(std::move(bytes)), more_(seed) {}

  uint64_t below(uint64_t bound) override {
    __uint128_t fraction = 0;
    int bits = 0;
    do {
      if (used_ == bytes_.size()) bytes_.push_back(static_cast<uint8_t>(more_()));
      fraction = fraction << 8 | bytes_[used_++];
      bits += 8;
    } while (bits < 64 && (bound - 1) >> bits != 0);
    return static_cast<uint64_t>(fraction * bound >> bits);
  }

  // These make the same decisions again, under any seed.
  std::span<const uint8_t> used() const { return {bytes_.data(), used_}; }

 private:
  std::vector<uint8_t> bytes_;
  size_t used_ = 0;
  std::mt19937 more_;
};

}  // namespace opjury::harness
