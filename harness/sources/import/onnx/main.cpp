// opjury-onnx MODEL [--dim TEXT | --shape TEXT | --value TEXT]...
//
// The part of `opjury import` that needs the ONNX library. It prints lines of tab-separated fields:
// "node NAME", then "case OP JSON... PART..." with the parts that are left out, or "skip OP
// REASON"; "note TEXT"; "warn LINE..." or "fail LINE..." for a small or a large loss of calls; and
// last, perhaps, "error TEXT".

#include <fmt/core.h>
#include <onnx/defs/shape_inference.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "harness/operators/calls.h"
#include "harness/sources/files/case_json.h"
#include "harness/sources/import/onnx/walker.h"
#include "ops/text.h"
#include "reports/terminal.h"

namespace opjury::onnx_import {
namespace {

// At once, so that a crash loses none.
void say(std::vector<std::string> fields) {
  for (std::string& field : fields) field = reports::printable(field);
  fmt::print("{}\n", join(fields, "\t"));
  std::fflush(stdout);
}

std::string full_name(const Node& node) {
  return node.domain.empty() ? node.op : node.domain + "." + node.op;
}

std::vector<Value> known_outputs(const Node& node) {
  std::vector<Value> outputs;
  try {
    outputs = infer_outputs(node);
    fold(node, outputs);
  } catch (const onnx::InferenceError&) {
    outputs.assign(node.outputs, {.cause = cause_of_misfit(node)});
  } catch (const std::exception&) {
    // What the model declares may still tell them. If not, the nodes that need them are skipped.
  }
  outputs.resize(node.outputs);
  return outputs;
}

std::vector<Value> visit_node(const Node& node, Unknowns& unknowns) {
  say({"node", node.label});
  const bool is_window = node.is({"Conv", "ConvTranspose", "MaxPool", "AveragePool"});
  std::vector<Value> outputs = is_window ? std::vector<Value>(node.outputs) : known_outputs(node);
  try {
    if (outputs[0].integers() && !outputs[0].is_real()) throw Unsupported("it computes a shape");
    harness::Translation call = translate(node, outputs[0]);
    std::vector<std::string> fields{"case", full_name(node)};
    for (harness::Case& test : call.cases) {
      // Such a call is valid in the model, so its outputs are wanted.
      harness::require_dtype(test);
      const std::vector<TensorSpec> results = harness::outputs_of(test.call());
      // The library's rule for the last window of ceil_mode is not the one that runtimes follow.
      for (size_t i = 0; is_window && i < std::min(results.size(), outputs.size()); ++i)
        outputs[i] = {i == 0 ? node.input(0).type : onnx::TensorProto::INT64, results[i].shape};
      if (test.name.empty()) test.name = node.label;
      fields.push_back(case_text(test));
    }
    fields.insert(fields.end(), call.left_out.begin(), call.left_out.end());
    say(fields);
    unknowns.keep(node);
  } catch (const Unsupported& reason) {
    if (is_window) outputs = known_outputs(node);
    say({"skip", full_name(node), reason.what()});
    if (dynamic_cast<const UnknownShape*>(&reason) != nullptr)
      unknowns.lose(node, fmt::format("{} '{}': {}", node.op, node.label, reason.what()));
  } catch (const InvalidCall& error) {
    say({"skip", full_name(node), fmt::format("it breaks the rule that {}", error.rule())});
    unknowns.lose(node, cause_of_misfit(node));
    for (Value& output : outputs) output.cause = cause_of_misfit(node);
  }
  follow_quantisation(node, outputs[0]);
  return outputs;
}

onnx::ModelProto load_model(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw harness::BadInput(std::strerror(errno));
  if (std::filesystem::is_regular_file(path) && std::filesystem::file_size(path) > INT32_MAX)
    throw harness::BadInput("a model is at most 2 GiB; larger ones keep their weights outside");
  onnx::ModelProto model;
  if (!model.ParseFromIstream(&file) || !model.has_graph())
    throw harness::BadInput("the file is no ONNX model, or is cut short");
  return model;
}

void read_model(const std::vector<std::string>& words) {
  harness::ImportOptions options;
  for (size_t i = 2; i + 1 < words.size(); i += 2) {
    (words[i] == "--dim"     ? options.dims
     : words[i] == "--shape" ? options.shapes
                             : options.values)
        .push_back(words[i + 1]);
  }
  const onnx::ModelProto model = load_model(words[1]);
  if (model.graph().node().empty()) throw harness::BadInput("the model has no node");
  const Sizes sizes(model, options);
  if (!sizes.defaulted().empty()) {
    say({"note", fmt::format("took 1 for {}; --dim NAME=N or --shape INPUT=SHAPE sets a size",
                             join(sizes.defaulted(), ", "))});
  }
  for (const onnx::ValueInfoProto& input : model.graph().input()) {
    if (!sizes.input(input).shape)
      say({"note", fmt::format("the input '{}' has no shape; --shape gives one", input.name())});
  }
  Unknowns unknowns(sizes);
  Walker(model, std::filesystem::path(words[1]).parent_path(), sizes, unknowns,
         [&](const Node& node) { return visit_node(node, unknowns); })
      .walk();
  for (const std::string& note : unknowns.notes()) say({"note", note});
  std::vector<std::string> report = unknowns.loss_report();
  if (report.empty()) return;
  report.insert(report.begin(), unknowns.is_loss_large() ? "fail" : "warn");
  say(report);
}

}  // namespace
}  // namespace opjury::onnx_import

int main(int argc, char** argv) {
  if (argc < 2 || argv[1] == std::string_view("--help")) {
    std::fputs("This is a part of `opjury import`, which runs it.\n", stderr);
    return 2;
  }
  try {
    opjury::onnx_import::read_model({argv, argv + argc});
  } catch (const std::exception& error) {
    std::printf("error\t%s\n", opjury::reports::printable(error.what()).c_str());
  }
}
