#pragma once

#include <chrono>
#include <utility>

namespace opjury::harness {

using Seconds = std::chrono::duration<double>;

class Stopwatch {
 public:
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }

  // The time since the last lap.
  Seconds lap() {
    const auto last = std::exchange(start_, std::chrono::steady_clock::now());
    return start_ - last;
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace opjury::harness
