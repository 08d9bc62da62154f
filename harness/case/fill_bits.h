#pragma once

// The random source of fills. It is part of the case format.

#include <cstdint>

namespace opjury::harness {

// SplitMix64's finaliser.
constexpr uint64_t mix_bits(uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
  x = (x ^ x >> 27) * 0x94D049BB133111EBU;
  return x ^ x >> 31;
}

inline constexpr uint64_t kGolden = 0x9E3779B97F4A7C15U;

constexpr uint64_t stream_key(uint64_t seed, uint64_t stream) {
  return mix_bits(mix_bits(seed + kGolden) + (stream + 1) * kGolden);
}

constexpr uint64_t bits_at(uint64_t key, uint64_t counter) {
  return mix_bits(key + (counter + 1) * kGolden);
}

// Counter-based: 64 bits that depend on these three numbers alone.
constexpr uint64_t fill_bits(uint64_t seed, uint64_t stream, uint64_t counter) {
  return bits_at(stream_key(seed, stream), counter);
}

// In [0, 1).
constexpr double uniform_of(uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

}  // namespace opjury::harness
