#pragma once

#include <vector>

#include "harness/sources/generate/generator.h"

namespace opjury::harness {

// Valid cases near given ones, which are usually the layers of a real network.
class Neighbours {
 public:
  // Keeps the valid cases of known shape whose operator and rank are in `scope`. Throws BadInput
  // where there is none.
  Neighbours(const std::vector<Case>& centres, const Scope& scope);

  // Its source is that of its centre.
  Case draw(Choices& choices) const;

  // The same case on every machine. A change to it is a new layer in releases.cpp.
  Case at(uint64_t seed, uint64_t index) const;

 private:
  Scope scope_;
  std::vector<Case> centres_;
  // A neighbour is filled and run as one of these cases is.
  Generator executions_;
};

}  // namespace opjury::harness
