#include "harness/support/data_folder.h"

#include "harness/support/version.h"

namespace opjury::harness {

std::filesystem::path data_folder() {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return (program.parent_path() / kDataFromProgram).lexically_normal();
}

std::filesystem::path python_package() { return data_folder() / "python" / "opjury"; }

}  // namespace opjury::harness
