#pragma once

// The cases of a check. As a part of generator 4, they never change: see releases.h.

#include "harness/operators/checks/check.h"

namespace opjury::harness {

class CheckCases {
 public:
  // Throws BadInput where no sizes are allowed, or the reference fails.
  explicit CheckCases(Check& check);

  // Runs of `draws` indices have the same call, on other values. Throws BadInput where the
  // reference fails.
  Case at(uint64_t seed, uint64_t index, int64_t draws = 1) const;

  // Only the sizes and plain values of such a run, which are quicker to draw.
  Case call_at(uint64_t seed, uint64_t call) const;

  // As many as take a few seconds.
  int64_t usual_count() const;

  // Those that can grow, a batch axis among them.
  const std::vector<std::string>& open_sizes() const { return open_sizes_; }
  Case least() const;
  // The least call with one size raised, and another with it if a condition asks for that.
  std::optional<Case> least_with(const std::string& name, int64_t size) const;

 private:
  Case blank(Choices& choices) const;
  bool is_affordable(Case& test, double budget) const;
  void draw_sizes(Choices& choices, int64_t most, Case& test) const;
  int64_t affordable_power(std::span<const std::string> names, int64_t power, double budget) const;
  Case draw_call(Choices& choices) const;
  void draw_strides(Choices& choices, Case& test) const;
  void draw_values(Choices& choices, Case& test) const;
  void settle(Case& test) const;
  Case draw_earlier(Choices& choices, const Case& test, bool keeps_shapes) const;

  Check& check_;
  std::vector<std::string> open_sizes_;
  Case least_;
  double least_work_ = 0;
};

}  // namespace opjury::harness
