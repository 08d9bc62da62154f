#pragma once

#include <string>

namespace opjury::harness {

// The version, and the commit where the build knew it: "1.2.0+0b83613abc".
std::string build_name();

}  // namespace opjury::harness
