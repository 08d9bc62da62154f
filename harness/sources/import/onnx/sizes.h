#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/sources/import/import.h"
#include "harness/sources/import/onnx/value.h"

namespace opjury::onnx_import {

// Whether the data can give this operator's output any size, which `--dim` then chooses.
bool has_run_time_size(std::string_view op);

// What `--dim`, `--shape` and `--value` say of a model. Errors are thrown as BadInput.
class Sizes {
 public:
  Sizes(const onnx::ModelProto& model, const harness::ImportOptions& options);

  // Of one of the model's inputs, with every size set if it has a rank.
  Value input(const onnx::ValueInfoProto& input) const;
  // Of any other tensor, whose symbols stay unknown unless an input or `--dim` sets them.
  Value declared(const onnx::TypeProto& type) const;
  std::optional<Dims> given_shape(const std::string& tensor) const;
  int64_t run_time_size(const std::string& tensor) const;
  // Whether that size is the user's, and not the default.
  bool is_chosen(const std::string& tensor) const { return fallback_ || symbols_.contains(tensor); }

  // The inputs' sizes that were left to the default, and the flags that would set them.
  const std::vector<std::string>& defaulted() const { return defaulted_; }
  const std::vector<std::string>& missing_flags() const { return missing_flags_; }

 private:
  void bind_symbols(const onnx::ValueInfoProto& input);
  std::optional<int64_t> size_of(const std::string& symbol) const;

  std::set<std::string> input_symbols_;
  std::map<std::string, int64_t> symbols_;
  std::map<std::string, Dims> shapes_;
  std::map<std::string, Numbers> values_;
  std::optional<int64_t> fallback_;
  std::vector<std::string> defaulted_;
  std::vector<std::string> missing_flags_;
};

}  // namespace opjury::onnx_import
