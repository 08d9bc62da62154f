#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/sources/import/onnx/node.h"
#include "harness/sources/import/onnx/sizes.h"

namespace opjury::onnx_import {

// Why a node's inputs are not known, or else that they do not suit it.
std::string cause_of_misfit(const Node& node);

// Traces each unknown shape to its cause, and counts the calls that each cause costs.
class Unknowns {
 public:
  explicit Unknowns(const Sizes& sizes) : sizes_(sizes) {}

  // Gives a node's output the sizes that the user chose, and a cause for what is still unknown.
  void settle(const Node& node, const std::string& tensor, Value& output);

  // These count a call that has a counterpart.
  void keep(const Node& node);
  void lose(const Node& node, const std::string& cause);

  // What was assumed.
  std::vector<std::string> notes() const;
  // How many calls were lost, why, and which flags would save them. Empty if none was.
  std::vector<std::string> loss_report() const;
  // Whether the cases no longer stand for the model.
  bool is_loss_large() const { return calls_.is_loss_large() || products_.is_loss_large(); }

 private:
  struct Tally {
    int64_t all = 0;
    int64_t lost = 0;

    bool is_loss_large() const { return lost * 4 > all; }
  };

  void choose_run_time_sizes(const Node& node, const std::string& tensor, Value& output);

  const Sizes& sizes_;
  Tally calls_;
  // Convolutions and matrix products are few, but most of the work.
  Tally products_;
  std::map<std::string, int64_t> losses_;                   // by cause
  std::map<std::string, std::set<std::string>> defaulted_;  // tensors, by their operator
  std::set<std::string> deciding_inputs_;
};

}  // namespace opjury::onnx_import
