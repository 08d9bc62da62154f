#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "harness/targets/worker/arena.h"

namespace opjury::harness {

// A copy of some of an arena's memory, to tell whether a later run leaves the same there.
class Snapshot {
 public:
  Snapshot() = default;
  Snapshot(const Arena& arena, std::span<const Arena::Stretch> stretches) {
    parts_.reserve(stretches.size());
    copy_.reserve(total_bytes(stretches));
    for (const Arena::Stretch& stretch : stretches) {
      const std::span<const std::byte> live = arena.bytes_of(stretch);
      parts_.push_back({live, copy_.size()});
      copy_.insert(copy_.end(), live.begin(), live.end());
    }
  }

  static int64_t total_bytes(std::span<const Arena::Stretch> stretches) {
    int64_t total = 0;
    for (const Arena::Stretch& stretch : stretches) total += stretch.bytes;
    return total;
  }

  // In the arena, of the stretch with this index; null if it is unchanged.
  const std::byte* first_change(size_t stretch) const {
    const Part& part = parts_[stretch];
    const std::byte* copied = copy_.data() + part.start;
    if (std::memcmp(part.live.data(), copied, part.live.size()) == 0) return nullptr;
    return &*std::mismatch(part.live.begin(), part.live.end(), copied).first;
  }

  bool matches_arena() const {
    for (size_t i = 0; i < parts_.size(); ++i) {
      if (first_change(i) != nullptr) return false;
    }
    return true;
  }

 private:
  struct Part {
    std::span<const std::byte> live;
    size_t start;  // in the copy
  };

  std::vector<Part> parts_;
  std::vector<std::byte> copy_;
};

}  // namespace opjury::harness
