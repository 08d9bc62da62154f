#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "harness/case/case.h"

namespace opjury::harness {

// The two dense layouts are exact: every stride is the usual one, even on an axis of size 1.
enum class Layout : uint8_t { row_major, channels_last, strided };
inline constexpr std::array<std::string_view, 3> kLayoutNames = {"row_major", "channels_last",
                                                                 "strided"};

// Channels-last puts the channels innermost, and is row-major where no axis follows them.
Dims dense_strides(const Dims& shape, Layout layout, int64_t channel_axis = 1);

// The calls that a target covers, and so those that a campaign generates.
struct Scope {
  std::set<std::string> ops{};    // empty for all
  DTypeSet dtypes = kEveryDType;  // of the first input
  // Of the first input; empty for all. With a limit, spatial operators always have a batch axis.
  std::set<int64_t> ranks{};
  // A call's tensors all have the same one of the dense layouts.
  std::set<Layout> layouts{Layout::strided};
  bool invalid_calls = true;
  bool shape_only_calls = true;
  bool unknown_sizes = true;
  bool out_buffers = true;

  bool has_op(std::string_view op) const { return ops.empty() || ops.contains(std::string(op)); }
  bool has_rank(const Case& test) const;
  // The first of `layouts` that all these tensors have.
  std::optional<Layout> layout_of(std::span<const TensorSpec> inputs,
                                  std::span<const TensorSpec> out = {}) const;

  // Grows to cover what `other` does too.
  void widen(const Scope& other);
};

// Limits as people write them. An empty list leaves its limit open.
struct ScopeNames {
  std::vector<std::string> ops{};
  std::vector<std::string> dtypes{};
  Dims ranks{};
  std::vector<std::string> layouts{};
};

// Throws BadInput for an unknown name.
Scope scope_named(const ScopeNames& names);
ScopeNames names_in(const Scope& scope);

}  // namespace opjury::harness
