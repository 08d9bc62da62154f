#include "reports/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <random>
#include <system_error>

namespace opjury::reports {

void fail_on(const std::filesystem::path& path, const char* action, int error) {
  throw std::system_error(error, std::generic_category(), path.string() + ": cannot " + action);
}

void create_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail_on(path, "create the folder", error.value());
}

void write_atomically(const std::filesystem::path& path, const std::string& text) {
  const std::filesystem::path partial =
      path.parent_path() / fmt::format(".{:08x}{}", std::random_device()(), kPartialExtension);
  std::FILE* file = std::fopen(partial.c_str(), "wxe");
  if (file == nullptr) fail_on(path, "write");
  const bool is_whole = std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                        std::fflush(file) == 0 && fsync(fileno(file)) == 0 &&
                        std::rename(partial.c_str(), path.c_str()) == 0;
  const int error = errno;
  std::fclose(file);
  if (is_whole) return;
  std::remove(partial.c_str());
  fail_on(path, "write", error);
}

}  // namespace opjury::reports
