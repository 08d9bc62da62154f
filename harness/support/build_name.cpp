#include "harness/support/build_name.h"

#include <fmt/core.h>

#include "harness/support/commit.h"
#include "harness/support/version.h"

namespace opjury::harness {

std::string build_name() {
  return kCommit.empty() ? kVersion : fmt::format("{}+{}", kVersion, kCommit);
}

}  // namespace opjury::harness
