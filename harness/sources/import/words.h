#pragma once

// Small pieces of the text formats that oneDNN and benchdnn write.

#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/layout.h"

namespace opjury::harness {

using Words = std::vector<std::string_view>;

// With empty pieces kept, so never an empty list.
Words split(std::string_view text, char separator);

// A line ends in LF, CRLF or, as a progress bar leaves it, CR.
Words lines_in(std::string_view text);

bool is_one_of(std::string_view word, const Words& words);

// These throw BadInput, which calls the text a `what`.
void require_one_of(std::string_view what, std::string_view word, const Words& known);
int64_t whole_number(std::string_view what, std::string_view text, int64_t least = 0);
double real_number(std::string_view what, std::string_view text);
// "2x3x4"
Dims sizes_in(std::string_view what, std::string_view text);

}  // namespace opjury::harness
