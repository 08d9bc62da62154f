#include "harness/sources/import/onnx/unknowns.h"

#include <fmt/core.h>

#include <algorithm>

#include "ops/text.h"
#include "reports/terminal.h"

namespace opjury::onnx_import {
namespace {

using reports::counted;

constexpr size_t kMostListed = 3;

bool is_product(const Node& node) {
  return node.op.find("Conv") != std::string::npos || node.op.find("Gemm") != std::string::npos ||
         node.op.find("MatMul") != std::string::npos;
}

std::string inherited_cause(const Node& node) {
  for (const std::optional<Value>& input : node.inputs) {
    if (input && !input->cause.empty()) return input->cause;
  }
  return "";
}

void inherit_source(const Node& node, Value& output) {
  // A shape tells nothing of its tensor's elements.
  if (output.integers() || node.is({"Shape", "Size"})) return;
  for (const std::optional<Value>& input : node.inputs) {
    if (!input || !input->source) continue;
    output.source = !output.source || output.source == input->source ? *input->source : "";
  }
}

// The one input of the model that decides the node's sizes, if --value can give it.
std::string deciding_input(const Node& node) {
  std::set<std::string> sources;
  for (const std::optional<Value>& input : node.inputs) {
    if (input && input->source && input->is_small() && !input->is_real())
      sources.insert(*input->source);
  }
  return sources.size() == 1 ? *sources.begin() : "";
}

std::string own_cause(const Node& node, const std::string& tensor) {
  const std::string input = deciding_input(node);
  return fmt::format("the shape that {} '{}' gives is unknown; {}--shape '{}=SHAPE' sets it",
                     node.op, node.label,
                     input.empty() ? "" : fmt::format("--value '{}=N' or ", input), tensor);
}

}  // namespace

std::string cause_of_misfit(const Node& node) {
  if (std::string cause = inherited_cause(node); !cause.empty()) return cause;
  std::vector<std::string> shapes;
  for (const std::optional<Value>& input : node.inputs) {
    if (input && input->shape) shapes.push_back(shape_text(*input->shape));
  }
  return fmt::format("{} '{}' cannot take inputs of {}", node.op, node.label, join(shapes, " "));
}

void Unknowns::settle(const Node& node, const std::string& tensor, Value& output) {
  inherit_source(node, output);
  if (node.op == "If" && !node.input(0).integers()) deciding_inputs_.insert(deciding_input(node));
  if (const std::optional<Dims> given = sizes_.given_shape(tensor)) {
    if (given != output.shape)
      output = {.type = output.type, .shape = given, .source = output.source};
    if (!output.has_type() && node.has_input(0)) output.type = node.input(0).type;
    if (!output.has_type()) output.type = onnx::TensorProto::FLOAT;
    return output.cause.clear();
  }
  if (output.cause.empty()) output.cause = inherited_cause(node);
  if (output.cause.empty()) choose_run_time_sizes(node, tensor, output);
  const bool has_sizes = output.has_sizes() && output.has_type();
  // --shape cannot give a sequence, so the tensor that is taken from it gets the cause.
  const bool is_sequence = output.items || (node.op == "Loop" && !output.has_type());
  if (!has_sizes && !is_sequence && output.cause.empty()) output.cause = own_cause(node, tensor);
  // Unknown elements may become a later node's unknown sizes.
  if (has_sizes && (!output.is_small() || output.integers())) output.cause.clear();
}

// Only where the model's data decide a size, so that no size is made up that the model fixes.
void Unknowns::choose_run_time_sizes(const Node& node, const std::string& tensor, Value& output) {
  if (!has_run_time_size(node.op) || !output.source || !output.shape || output.has_sizes()) return;
  int64_t size = sizes_.run_time_size(tensor);
  // These select among the elements of their input.
  if (node.is({"NonZero", "Compress", "Unique"}) && node.input(0).has_sizes())
    size = std::min(size, checked_element_count(node.sizes(0)).value_or(size));
  std::ranges::replace(*output.shape, kUnknown, size);
  if (!sizes_.is_chosen(tensor)) defaulted_[node.op].insert(tensor);
}

void Unknowns::keep(const Node& node) {
  ++calls_.all;
  if (is_product(node)) ++products_.all;
}

void Unknowns::lose(const Node& node, const std::string& cause) {
  keep(node);
  ++calls_.lost;
  if (is_product(node)) ++products_.lost;
  const std::string inherited = inherited_cause(node);
  ++losses_[inherited.empty() ? cause : inherited];
}

std::vector<std::string> Unknowns::notes() const {
  std::vector<std::string> notes;
  for (const auto& [op, tensors] : defaulted_) {
    std::vector<std::string> names;
    for (const std::string& tensor : tensors) {
      if (names.size() < kMostListed) names.push_back(fmt::format("'{}'", tensor));
    }
    if (tensors.size() > names.size())
      names.push_back(fmt::format("and {} more", tensors.size() - names.size()));
    notes.push_back(fmt::format(
        "took 1 for the size that {} works out at run time, in {}; --dim NAME=N sets it", op,
        join(names, ", ")));
  }
  for (const std::string& input : deciding_inputs_) {
    if (input.empty()) continue;
    notes.push_back(fmt::format(
        "read both branches of an If that the input '{0}' decides; --value '{0}=N' picks one",
        input));
  }
  return notes;
}

std::vector<std::string> Unknowns::loss_report() const {
  if (calls_.lost == 0) return {};
  std::vector<std::string> lines{fmt::format("lost {} of {} to unknown or unfit shapes",
                                             reports::grouped(calls_.lost),
                                             counted(calls_.all, "call"))};
  if (products_.lost > 0) {
    lines[0] += fmt::format(", among them {} of the {} convolutions and matrix products",
                            products_.lost, products_.all);
  }
  std::vector<std::pair<int64_t, std::string>> causes;
  causes.reserve(losses_.size());
  for (const auto& [cause, count] : losses_) causes.emplace_back(-count, cause);
  std::ranges::sort(causes);
  for (size_t i = 0; i < std::min(causes.size(), kMostListed); ++i)
    lines.push_back(fmt::format("{:>6} {}", reports::grouped(-causes[i].first), causes[i].second));
  if (causes.size() > kMostListed)
    lines.push_back("and " + counted(std::ssize(causes) - kMostListed, "more cause"));
  if (!sizes_.missing_flags().empty())
    lines.push_back("1 may not suit the model; give its sizes with " +
                    join(sizes_.missing_flags(), " "));
  return lines;
}

}  // namespace opjury::onnx_import
