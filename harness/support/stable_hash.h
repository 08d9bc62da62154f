#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace opjury::harness {

// FNV-1a, which unlike std::hash is the same everywhere.
inline uint32_t stable_hash(std::string_view text) {
  uint64_t hash = 0xCBF29CE484222325U;
  for (char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3U;
  return static_cast<uint32_t>(hash ^ hash >> 32);
}

// As eight hexadecimal digits.
inline std::string short_hash(std::string_view text) {
  return fmt::format("{:08x}", stable_hash(text));
}

}  // namespace opjury::harness
