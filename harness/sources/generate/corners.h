#pragma once

// What generator 5 adds to the cases of generator 4: the smallest calls, the longest axes, tile
// counts, many threads, structured values and shared buffers. It is released, so its cases never
// change.

#include "harness/sources/generate/releases.h"

namespace opjury::harness {

class Corners {
 public:
  Corners(const Population& population, SeededCases earlier);

  Case at(uint64_t seed, uint64_t index) const;

 private:
  struct Source {
    const Operator* op;
    std::vector<DType> dtypes;  // f32 first
  };

  // These two go through the operators in turn, so that none depends on luck.
  Case small_call(Choices& choices, uint64_t turn) const;
  Case long_call(Choices& choices, uint64_t turn) const;

  // Now and then, another call of the same operator and dtype.
  void vary_sizes(Choices& choices, Case& test) const;
  // Another call again, with one buffer as several inputs. False where there is none.
  bool share_buffer(Choices& choices, Case& test) const;
  Case filled_call(Choices& choices, const Operator& op, DType dtype) const;
  Case stretched_call(Choices& choices, const Operator& op, DType dtype, uint64_t turn, int power,
                      double elements) const;
  void lay_out(Choices& choices, Case& test) const;

  Scope scope_;
  SeededCases earlier_;
  std::vector<Source> sources_;  // none for neighbours, which keep their sizes
};

}  // namespace opjury::harness
