#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/sources/import/onnx/value.h"

namespace opjury::onnx_import {

// What `--dim` and `--shape` say of a model's symbolic sizes. Errors are thrown as BadInput.
class Sizes {
 public:
  Sizes(const onnx::GraphProto& graph, const std::vector<std::string>& dims,
        const std::vector<std::string>& shapes);

  // Of one of the model's inputs, with every size set if it has a rank.
  Value input(const onnx::ValueInfoProto& input) const;
  // Of any other tensor, whose symbols stay unknown unless an input or `--dim` sets them.
  Value declared(const onnx::TypeProto& type) const;

  // The sizes that were left to the default.
  const std::vector<std::string>& defaulted() const { return defaulted_; }

 private:
  void bind_symbols(const onnx::ValueInfoProto& input, bool has_fallback);

  std::map<std::string, int64_t> symbols_;
  std::map<std::string, Dims> shapes_;
  int64_t fallback_ = 1;
  std::vector<std::string> defaulted_;
};

}  // namespace opjury::onnx_import
