#pragma once

// The random draw of bernoulli. It depends on the seed and the element's logical row-major index
// alone. This header needs no library, so that CUDA code can share it.

#include <cstdint>

#ifdef __CUDACC__
#define OPJURY_HOST_DEVICE __host__ __device__
#else
#define OPJURY_HOST_DEVICE [[gnu::always_inline]]
#endif

namespace opjury::ops {

OPJURY_HOST_DEVICE constexpr uint32_t low_word(uint64_t value) {
  return static_cast<uint32_t>(value);
}
OPJURY_HOST_DEVICE constexpr uint32_t high_word(uint64_t value) { return low_word(value >> 32); }

struct PhiloxBlock {
  uint32_t a;
  uint32_t b;
  uint32_t c;
  uint32_t d;
};

// Philox4x32-10, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
// Recursion unrolls the rounds on every compiler.
template <int kRounds = 10>
OPJURY_HOST_DEVICE constexpr PhiloxBlock philox(uint32_t key_low, uint32_t key_high,
                                                PhiloxBlock block) {
  if constexpr (kRounds == 0) {
    return block;
  } else {
    const uint64_t first = uint64_t{0xD2511F53} * block.a;
    const uint64_t second = uint64_t{0xCD9E8D57} * block.c;
    return philox<kRounds - 1>(key_low + 0x9E3779B9, key_high + 0xBB67AE85,
                               {high_word(second) ^ block.b ^ key_low, low_word(second),
                                high_word(first) ^ block.d ^ key_high, low_word(first)});
  }
}

// Compares 53 random bits, as a number in [0, 1), so that 0 never succeeds and 1 always does.
OPJURY_HOST_DEVICE constexpr bool bernoulli_draw(int64_t seed, int64_t index, double probability) {
  const PhiloxBlock random =
      philox(low_word(seed), high_word(seed), {low_word(index), high_word(index), 0, 0});
  const int64_t bits = int64_t{random.b} << 21 | random.a >> 11;
  return static_cast<double>(bits) * 0x1p-53 < probability;
}

}  // namespace opjury::ops
