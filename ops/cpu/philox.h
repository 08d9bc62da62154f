#pragma once

// The random draw of bernoulli. It depends on the seed and the element's logical row-major index
// alone. This header needs no library, so that CUDA code can share it.

#include <cstdint>

#ifdef __CUDACC__
#define OPJURY_HOST_DEVICE __host__ __device__
#else
#define OPJURY_HOST_DEVICE
#endif

namespace opjury::ops {

// Four 32-bit words, the first in the low half of `low`.
struct PhiloxBlock {
  uint64_t low;
  uint64_t high;
};

// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
OPJURY_HOST_DEVICE constexpr PhiloxBlock philox(uint64_t key, PhiloxBlock block) {
  auto key_low = static_cast<uint32_t>(key);
  auto key_high = static_cast<uint32_t>(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * static_cast<uint32_t>(block.low);
    const uint64_t second = uint64_t{0xCD9E8D57} * static_cast<uint32_t>(block.high);
    block = {second << 32 | ((second ^ block.low) >> 32 ^ key_low),
             first << 32 | ((first ^ block.high) >> 32 ^ key_high)};
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
  return block;
}

// Compares 53 random bits, as a number in [0, 1), so that 0 never succeeds and 1 always does.
OPJURY_HOST_DEVICE constexpr bool bernoulli_draw(int64_t seed, int64_t index, double probability) {
  const uint64_t bits = philox(static_cast<uint64_t>(seed), {static_cast<uint64_t>(index), 0}).low;
  return static_cast<double>(static_cast<int64_t>(bits >> 11)) * 0x1p-53 < probability;
}

}  // namespace opjury::ops
