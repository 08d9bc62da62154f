#pragma once

#include <filesystem>

namespace opjury::harness {

// Where `corpus/` and `python/` are: beside the program, in a build or an installation.
std::filesystem::path data_folder();

// The folder of the Python package `opjury`.
std::filesystem::path python_package();

}  // namespace opjury::harness
