#pragma once

// The problem descriptors of benchdnn, which oneDNN's logs use too: "g2mb1ic4oc6_ih5kh3ph1".

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/sources/import/words.h"
#include "oracles/naive/windows.h"

namespace opjury::harness {

class Descriptor {
 public:
  // Throws BadInput for a key that is not among `keys`. Those of one letter in `spatial_keys`
  // are followed by d, h or w.
  Descriptor(std::string_view text, const Words& keys, std::string_view spatial_keys = "");

  std::optional<int64_t> find(const std::string& key) const;
  // Throws BadInput unless it is there, and above 0.
  int64_t required(const std::string& key) const;

  // The letters of the spatial axes. A lone h stands for a square, and a lone d for a cube.
  // An axis is there if one of `keys` has another value than its default for it.
  std::string spatial_letters(std::string_view keys) const;

  // Each spatial axis, with its output size or first pad deduced, and its dilation from 1. The end
  // pad is the one that gives just that output, so it may be negative.
  std::vector<naive::Axis> windows(std::string_view driver) const;

 private:
  naive::Axis window(char letter, bool is_transposed) const;

  std::map<std::string, int64_t> values_;
};

}  // namespace opjury::harness
