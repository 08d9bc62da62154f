#pragma once

// Names as people type them.

#include <span>
#include <string>
#include <string_view>

namespace opjury {

std::string lowercase(std::string_view text);

std::string join(std::span<const std::string> parts, std::string_view separator);

// The end of a message about an unknown name: the nearest known one, or else all of them.
std::string suggest(std::string_view name, std::span<const std::string_view> known);

}  // namespace opjury
