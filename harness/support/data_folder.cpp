#include "harness/support/data_folder.h"

#include "harness/support/layout.h"

namespace opjury::harness {
namespace {

std::filesystem::path from_program(const char* path) {
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe");
  return (program.parent_path() / path).lexically_normal();
}

}  // namespace

std::filesystem::path data_folder() { return from_program(kDataFromProgram); }

std::filesystem::path python_package() { return from_program(kPackageFromProgram); }

}  // namespace opjury::harness
