#pragma once

// The sizes of a call that a contract's limits can name.

#include "harness/case/edit.h"

namespace opjury::harness {

struct NamedSize {
  std::string name;  // in lower case
  // It is the product of these: one extent, or two for attention's heads.
  std::vector<Extent> factors;

  int64_t value() const;
};

// Of a valid call: its extents, and then the sizes that are no extent of their own. Those cannot
// become extents, since a released generator's cases and findings' ids depend on the extents.
std::vector<NamedSize> named_sizes(const Case& test);

}  // namespace opjury::harness
