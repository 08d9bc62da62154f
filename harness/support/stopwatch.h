#pragma once

#include <chrono>
#include <cmath>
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

// A point in time. By default it never comes.
class Deadline {
 public:
  Deadline() = default;
  explicit Deadline(Seconds from_now) : time_(now() + from_now) {}

  Seconds remaining() const { return time_ - now(); }
  bool has_passed() const { return remaining() <= Seconds(0); }
  Deadline operator+(Seconds more) const { return Deadline(remaining() + more); }
  auto operator<=>(const Deadline&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  static Seconds now() { return std::chrono::steady_clock::now().time_since_epoch(); }

  Seconds time_{INFINITY};
};

}  // namespace opjury::harness
