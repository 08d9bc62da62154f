#pragma once

// Pieces of a reproducer's source.

#include <string>

#include "oracles/onednn/primitives.h"

namespace opjury::onednn {

std::string number_text(double value);
std::string dims_text(const Dims& dims);

// The statements that declare `pd`, go to the method's implementation or to the last, and run it.
// They use a variable for each operand's layout, which has the name of its role.
std::string call_text(const Primitive& primitive, const Method& method, bool takes_last);

}  // namespace opjury::onednn
