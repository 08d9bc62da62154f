#include "harness/cli/suite.h"

#include "harness/version.h"

namespace opjury::harness {

std::filesystem::path suite_folder() {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return (program.parent_path() / kDataFromProgram / "corpus" / "conformance").lexically_normal();
}

}  // namespace opjury::harness
