#pragma once

#include <cstdint>
#include <vector>

#include "harness/operators/calls.h"
#include "harness/problem/scope.h"

namespace opjury::harness {

// The huge tier has offsets past 2^31: by long strides, and now and then by a spread batch.
enum class Tier : uint8_t { usual, huge };

// The base of every released generator, so its cases never change: see releases.h.
class Generator {
 public:
  // Throws BadInput where no operator takes any of the dtypes.
  explicit Generator(const Scope& scope, Tier tier = Tier::usual);

  // The name of an invalid case tells the reader which rule it breaks.
  Case draw(Choices& choices) const;

  // The same case on every machine.
  Case at(uint64_t seed, uint64_t index) const;

 private:
  struct Source {
    const Operator* op;
    std::vector<DType> dtypes;  // repeated by weight
    std::vector<Breaker> breakers;
  };

  Case draw_far(Choices& choices) const;

  Scope scope_;
  Tier tier_;
  std::vector<Source> sources_;
  std::vector<size_t> weighted_sources_;
};

// A small dense call of about `budget` multiplications at most.
Case draw_valid(Choices& choices, const Scope& scope, const Operator& op, DType dtype,
                double budget, bool is_layer = false);

// Its fill, and how it is run.
void draw_execution(Choices& choices, Case& test);

// The operator's own breakers and the shared ones, for calls within `scope`.
std::vector<Breaker> all_breakers(const Operator& op, const Scope& scope);

}  // namespace opjury::harness
