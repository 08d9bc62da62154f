#pragma once

// One call of a oneDNN primitive, as a batch file or a log describes it.

#include <string>
#include <vector>

#include "harness/sources/import/collector.h"
#include "harness/sources/import/memory.h"

namespace opjury::harness {

struct Primitive {
  // Of a backward pass, which gradient it writes.
  enum Pass : uint8_t { forward, backward_data, backward_weights };

  // benchdnn's name for the kind: "conv", "pool", "ip"...
  std::string driver;
  std::string descriptor;
  std::string name{};
  Pass pass = forward;
  bool has_bias = false;
  bool has_post_ops = false;
  // Of scales and of zero points alike: "wei:per_oc", "src:0:f32". Version 2's output scales are
  // those of the tensor "out".
  std::vector<std::string> scales{};
  // One for each input of a concat, or one for them all.
  std::vector<Memory> sources{Memory{}};
  // An attention's keys are its weights.
  Memory weights{};
  Memory values{};
  // Without a type, it has the source's.
  Memory destination{""};
  std::string algorithm{};  // empty for the default
  double alpha = 0;
  int64_t axis = 1;
  // Of a normalisation: "CH", "M"...
  std::string flags{};
  std::optional<double> epsilon{};
  // Of an attention: "buffer_1d", "causal_top_left"...
  std::string mask = "none";
  int64_t batch = 0;  // above 0, it overrides the descriptor's

  // Takes the value of an attribute, if it is one of scales or zero points.
  void add_scales(std::string_view attribute, std::string_view value);
};

void add_primitive(const Primitive& primitive, const Origin& origin, CaseCollector& collector);

}  // namespace opjury::harness
