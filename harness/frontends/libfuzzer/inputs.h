#pragma once

// A fuzzer's input is a saved case, so it means the same to every generator, scope and release.
// Its `source` holds the bytes that it was drawn from, which only mutation reads.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/sources/generate/generator.h"

namespace opjury::harness {

// Nothing where the case is too large to fuzz with. The bytes need not suffice: see ByteChoices.
std::optional<std::string> draw_input(const Generator& generator, std::vector<uint8_t> bytes,
                                      uint32_t seed);

// Empty for an input from anywhere else.
std::vector<uint8_t> bytes_behind(std::string_view input);

// Throws BadInput for an input that is no case, or too large to fuzz with.
Case case_in(std::string_view input);

}  // namespace opjury::harness
