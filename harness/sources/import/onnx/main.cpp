// opjury-onnx MODEL [--dim TEXT | --shape TEXT]...
//
// The part of `opjury import` that needs the ONNX library. It prints lines of tab-separated fields:
// "node NAME", then "case OP JSON" or "skip OP REASON"; "note TEXT"; and last, perhaps, "error
// TEXT".

#include <fmt/core.h>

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
  } catch (const std::exception&) {
    // What the model declares may still tell them. If not, the nodes that need them are skipped.
  }
  outputs.resize(node.outputs);
  return outputs;
}

std::vector<Value> visit_node(const Node& node, const std::string& name) {
  say({"node", name});
  const bool is_window = node.is({"Conv", "ConvTranspose", "MaxPool", "AveragePool"});
  std::vector<Value> outputs = is_window ? std::vector<Value>(node.outputs) : known_outputs(node);
  try {
    if (outputs[0].integers() && !outputs[0].is_real()) throw Unsupported("it computes a shape");
    harness::Case test = translate(node, outputs[0]);
    const std::vector<TensorSpec> results = harness::outputs_of(test.call());
    // The library's rule for the last window of ceil_mode is not the one that runtimes follow.
    for (size_t i = 0; is_window && i < std::min(results.size(), outputs.size()); ++i)
      outputs[i] = {i == 0 ? node.input(0).type : onnx::TensorProto::INT64, results[i].shape};
    test.name = name;
    say({"case", full_name(node), case_text(test)});
  } catch (const Unsupported& reason) {
    if (is_window) outputs = known_outputs(node);
    say({"skip", full_name(node), reason.what()});
  } catch (const InvalidCall& error) {
    say({"skip", full_name(node), fmt::format("it breaks the rule that {}", error.rule())});
  }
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
  std::vector<std::string> dims;
  std::vector<std::string> shapes;
  for (size_t i = 2; i + 1 < words.size(); i += 2)
    (words[i] == "--dim" ? dims : shapes).push_back(words[i + 1]);
  const onnx::ModelProto model = load_model(words[1]);
  const Sizes sizes(model.graph(), dims, shapes);
  if (!sizes.defaulted().empty()) {
    say({"note", fmt::format("took 1 for {}; --dim NAME=N or --shape INPUT=SHAPE sets a size",
                             join(sizes.defaulted(), ", "))});
  }
  for (const onnx::ValueInfoProto& input : model.graph().input()) {
    if (!sizes.input(input).shape)
      say({"note", fmt::format("the input '{}' has no shape; --shape gives one", input.name())});
  }
  Walker(model, std::filesystem::path(words[1]).parent_path(), sizes, visit_node).walk();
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
