#pragma once

// The values of the enum attributes.

#include <array>
#include <cstdint>
#include <string_view>

namespace opjury::ops {

enum class AutoPad : uint8_t { notset, valid, same_upper, same_lower };
inline constexpr std::array<std::string_view, 4> kAutoPadNames = {"NOTSET", "VALID", "SAME_UPPER",
                                                                  "SAME_LOWER"};

enum class Activation : uint8_t { relu, leaky_relu, elu, sigmoid, tanh };
inline constexpr std::array<std::string_view, 5> kActivationNames = {"relu", "leaky_relu", "elu",
                                                                     "sigmoid", "tanh"};

enum class Triangle : uint8_t { lower, upper };
inline constexpr std::array<std::string_view, 2> kTriangleNames = {"L", "U"};

}  // namespace opjury::ops
