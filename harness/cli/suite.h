#pragma once

#include <filesystem>

namespace opjury::harness {

// Goes up whenever the cases in corpus/conformance change.
inline constexpr int kSuiteVersion = 1;

// The conformance suite's folder: beside the program, in a build or an installation.
std::filesystem::path suite_folder();

}  // namespace opjury::harness
