#pragma once

// The values that a contract's limits leave to a size, and the calls that have them.

#include "harness/operators/builtin/named_sizes.h"
#include "harness/problem/contract.h"

namespace opjury::harness {

// A limit's value. The flags count as 0 and 1.
std::optional<double> number_in(const std::string& text);
bool allows_number(const Restriction& limit, double number);

// In ascending order.
class AllowedSizes {
 public:
  AllowedSizes(const Terms& terms, const std::string& name);

  bool is_limited() const { return is_limited_; }
  bool has_end() const { return listed_ || most_ < kNoEnd; }
  int64_t count() const;
  int64_t at(int64_t position) const;
  int64_t count_below(int64_t size) const;
  bool contains(int64_t size) const;

 private:
  static constexpr int64_t kNoEnd = int64_t{1} << 40;

  bool is_limited_ = false;
  // Without a list, the multiples of the step between these two.
  std::optional<Dims> listed_;
  int64_t least_ = 0;
  int64_t most_ = kNoEnd;
  int64_t step_ = 1;
};

// The valid calls in which `size` has this value and its factors are allowed: one for each way to
// split the value among them. Their output buffers are not refitted.
std::vector<Case> with_size(const Terms& terms, const Case& test, const NamedSize& size,
                            int64_t value);

// A valid call with one of its sizes at one of the first few smaller values that are allowed.
std::vector<Case> with_smaller_allowed_sizes(const Terms& terms, const Case& test);

}  // namespace opjury::harness
