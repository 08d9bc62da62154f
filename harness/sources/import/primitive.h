#pragma once

// One call of a oneDNN primitive, as a batch file or a log describes it.

#include <string>
#include <vector>

#include "harness/sources/import/collector.h"
#include "harness/sources/import/memory.h"

namespace opjury::harness {

struct Primitive {
  // benchdnn's name for the kind: "conv", "pool", "ip"...
  std::string driver;
  std::string descriptor;
  std::string name{};
  bool is_backward = false;
  bool has_bias = false;
  // Post-ops, scales or zero points.
  bool has_fused_work = false;
  // One for each input of a concat, or one for them all.
  std::vector<Memory> sources{Memory{}};
  Memory weights{};
  Memory destination{};
  std::string algorithm{};  // empty for the default
  double alpha = 0;
  int64_t axis = 1;
  int64_t batch = 0;  // above 0, it overrides the descriptor's
};

void add_primitive(const Primitive& primitive, const Origin& origin, CaseCollector& collector);

}  // namespace opjury::harness
