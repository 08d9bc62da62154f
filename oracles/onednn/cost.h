#pragma once

// Calls that oneDNN is merely slow on. That is no fault, and must not eat a campaign's time.

#include <string_view>

#include "oracles/onednn/primitives.h"

namespace opjury::onednn {

bool is_reference_code(std::string_view implementation);
bool is_quick_in_reference_code(const Primitive& primitive);
// Throws Unsupported where a second opinion would hold a campaign up.
void require_bearable_in_reference_code(const Primitive& primitive);

// Whether generating its code once for each implementation takes milliseconds, and not seconds.
bool is_quick_to_generate(const Primitive& primitive);

// These throw Unsupported where oneDNN's time would be out of all proportion to the arithmetic.
void require_affordable(const Primitive& primitive);
void require_affordable_to_create(const Primitive& primitive, std::string_view implementation);

}  // namespace opjury::onednn
