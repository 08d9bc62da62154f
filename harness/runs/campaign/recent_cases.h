#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace opjury::harness {

// The numbers of the last few thousand cases that a worker has seen. A copy is cheap, and another
// thread may read it while the original grows.
class RecentCases {
 public:
  void add(int64_t number) {
    if (!recent_ || used_ == kPageSize) {
      older_ = std::exchange(recent_, std::make_shared<Page>());
      used_ = 0;
    }
    (*recent_)[used_++] = number;
  }

  // Oldest first.
  std::vector<int64_t> last(size_t most) const {
    std::vector<int64_t> numbers;
    if (older_) numbers.assign(older_->begin(), older_->end());
    if (recent_) numbers.insert(numbers.end(), recent_->begin(), recent_->begin() + used_);
    numbers.erase(numbers.begin(), numbers.end() - std::min(most, numbers.size()));
    return numbers;
  }

 private:
  static constexpr size_t kPageSize = 2048;
  using Page = std::array<int64_t, kPageSize>;

  std::shared_ptr<Page> older_;
  std::shared_ptr<Page> recent_;
  size_t used_ = 0;
};

}  // namespace opjury::harness
