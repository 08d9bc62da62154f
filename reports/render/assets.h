#pragma once

// The .css and .js files of this folder, embedded by CMake.

namespace opjury::reports::render {

extern const char* const kPageStyle;
extern const char* const kPageScript;

}  // namespace opjury::reports::render
