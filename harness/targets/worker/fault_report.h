#pragma once

#include "harness/targets/worker/messages.h"

namespace opjury::harness {

// Adds to a crash's reply what its worker noted: the access, the tensor beside it, and the code.
void explain_crash(const Request& request, const Arena& arena, Reply& reply);

// "4 bytes past the end of input 0", for a byte that lies outside `data`.
std::string distance_text(const std::byte* byte, std::span<const std::byte> data,
                          const std::string& tensor);

}  // namespace opjury::harness
