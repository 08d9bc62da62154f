#pragma once

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "harness/worker/arena.h"

namespace opjury::harness {

// A copy of some of an arena's memory, to tell whether a later run leaves the same there.
class Snapshot {
 public:
  Snapshot(const Arena& arena, std::span<const Arena::Stretch> stretches) {
    for (const Arena::Stretch& stretch : stretches) stretches_.push_back(arena.bytes_of(stretch));
    bytes_.reserve(total_bytes(stretches));
    for (const auto& bytes : stretches_) bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  static int64_t total_bytes(std::span<const Arena::Stretch> stretches) {
    int64_t total = 0;
    for (const Arena::Stretch& stretch : stretches) total += stretch.bytes;
    return total;
  }

  bool matches_arena() const {
    const std::byte* next = bytes_.data();
    return std::ranges::all_of(stretches_, [&](std::span<const std::byte> bytes) {
      return std::memcmp(bytes.data(), std::exchange(next, next + bytes.size()), bytes.size()) == 0;
    });
  }

 private:
  std::vector<std::span<const std::byte>> stretches_;
  std::vector<std::byte> bytes_;
};

}  // namespace opjury::harness
