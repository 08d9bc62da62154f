#pragma once

// The operator calls in other tools' files, as cases.

#include <string>
#include <string_view>
#include <vector>

#include "harness/sources/import/collector.h"

namespace opjury::harness {

struct ImportOptions {
  // For a batch file that names no driver.
  std::string driver{};
  // Above 0, it overrides the batch size of oneDNN's problems.
  int64_t batch = 0;
  // For a model: "batch=8", or "8" for every other symbolic size.
  std::vector<std::string> dims{};
  // For a model: "input=1x3x224x224".
  std::vector<std::string> shapes{};
  // For a model: "sr=16000".
  std::vector<std::string> values{};
};

// Tells the kind of file from its content. What is wrong with it goes into `collector` too.
void import_file(const std::string& path, const ImportOptions& options, CaseCollector& collector);

void import_batch(const std::string& path, std::string_view text, const ImportOptions& options,
                  CaseCollector& collector);

bool is_verbose_log(std::string_view text);
void import_verbose_log(const std::string& path, std::string_view text,
                        const ImportOptions& options, CaseCollector& collector);

bool is_onnx_model(const std::string& path);
void import_onnx_model(const std::string& path, const ImportOptions& options,
                       CaseCollector& collector);

}  // namespace opjury::harness
