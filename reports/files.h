#pragma once

// Writing files so that a kill or a full disk spoils none. Failures are thrown as
// std::system_error.

#include <cerrno>
#include <filesystem>
#include <string>

namespace opjury::reports {

// Of the hidden file that holds the text until it is whole.
inline constexpr const char* kPartialExtension = ".partial";

// The file appears whole or not at all, even if other processes or machines write it at once.
void write_atomically(const std::filesystem::path& path, const std::string& text);

void create_folder(const std::filesystem::path& path);

[[noreturn]] void fail_on(const std::filesystem::path& path, const char* action, int error = errno);

}  // namespace opjury::reports
