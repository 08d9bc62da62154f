// What ONEDNN_VERBOSE prints. From the operation on, a line is the same in every version:
//   onednn_verbose,[v1,][timestamp,][primitive,]exec,cpu,pooling,jit,forward_inference,
//       memories,attributes,alg:pooling_max,mb1ic8_iw9ow4kw3sw2dw0pw0,0.01

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "harness/sources/import/import.h"
#include "harness/sources/import/primitive.h"
#include "ops/text.h"

namespace opjury::harness {
namespace {

// The first is the end of both "onednn_verbose," and "mkldnn_verbose,".
constexpr std::string_view kLogMarks[] = {"dnn_verbose,", "dnnl_verbose,"};

enum LogField : uint8_t {
  kOperation,
  kEngine,
  kKind,
  kImplementation,
  kPropagation,
  kMemories,
  kAttributes,
  kAuxiliary,
  kProblem,
  kTime
};

struct LoggedCall {
  std::string_view line;  // the first that had it
  int64_t line_number;
  int64_t executions = 0;
};

// From the operation on. None for a line that tells of no call.
Words call_fields(std::string_view line) {
  size_t mark = std::string_view::npos;
  for (std::string_view text : kLogMarks) mark = std::min(mark, line.find(text));
  if (mark == std::string_view::npos) return {};
  Words fields = split(line.substr(mark), ',');
  // The format's version, a timestamp and the library's component may each come first.
  const auto operation = std::find_if(fields.begin() + 1, fields.end(), [](std::string_view field) {
    const size_t digits = field.starts_with('v') ? 1 : 0;
    return field != "primitive" && field.find_first_not_of("0123456789.", digits) != field.npos;
  });
  const Words calls{"exec",
                    "exec:external",
                    "create",
                    "create:cache_miss",
                    "create:cache_hit",
                    "create:kernel_cache_hit",
                    "create:persistent_cache_hit",
                    "create:from_cache_blob"};
  if (operation == fields.end() || !is_one_of(*operation, calls)) return {};
  return {operation, fields.end()};
}

std::string driver_for(std::string_view kind) {
  static const std::map<std::string_view, std::string_view> kDrivers = {
      {"convolution", "conv"},
      {"deconvolution", "deconv"},
      {"pooling", "pool"},
      {"pooling_v2", "pool"},
      {"inner_product", "ip"},
      {"gemm_api", "matmul"},
      {"softmax_v2", "softmax"},
      {"logsoftmax", "softmax"},
      {"layer_normalization", "lnorm"},
      {"layer_normalization_v2", "lnorm"}};
  return std::string(kDrivers.contains(kind) ? kDrivers.at(kind) : kind);
}

// "src_f32::blocked:acdb:f0" in version 2, "src_f32:a:blocked:acdb:strides:f0" in 3, and the same
// with "src:f32" from 3.6.
void read_memory(std::string_view text, Primitive& primitive) {
  Words parts = split(text, ':');
  if (parts.size() < 4) return;
  if (parts[1].find_first_not_of("apo0") == std::string_view::npos) {
    const size_t cut = parts[0].find('_');
    parts.insert(parts.begin() + 1, parts[0].substr(cut + 1));
    parts[0] = parts[0].substr(0, cut);
  }
  Memory memory{std::string(parts[1])};
  if (parts[3] == "blocked") memory.tag = parts[std::min<size_t>(4, parts.size() - 1)];
  if (parts[3] == "blocked" && parts.size() > 6 && !parts[5].starts_with('f'))
    memory.strides = parts[5];
  // A convolution with another fused after it lists that one's tensors too.
  if (memory.type.starts_with("fused")) return;
  if (is_one_of(parts[0], {"src", "data", "query"})) primitive.sources.push_back(memory);
  if (parts[0] == "wei" || parts[0] == "key") primitive.weights = memory;
  if (parts[0] == "val") primitive.values = memory;
  if (parts[0] == "dst") primitive.destination = memory;
  if (parts[0] == "bia") primitive.has_bias = memory.type != "undef";
}

// Logs first wrote "msk:1d" and "msk:causal:top_left", and later benchdnn's names.
std::string mask_named(std::string_view word) {
  const char* prefix = is_one_of(word, {"1d", "2d"})                   ? "buffer_"
                       : is_one_of(word, {"top_left", "bottom_right"}) ? "causal_"
                                                                       : "";
  return prefix + std::string(word);
}

// "attr-oscale:2 attr-post-ops:eltwise_relu", or in early versions
// "oscale:2;post_ops:'eltwise_relu;';".
void read_attributes(std::string text, Primitive& primitive) {
  std::erase(text, '\'');
  std::ranges::replace(text, ';', ' ');
  for (std::string_view attribute : split(text, ' ')) {
    const size_t colon = attribute.find(':');
    const std::string_view name = attribute.substr(0, colon);
    if (name == "attr-post-ops" || name == "post_ops") primitive.has_post_ops = true;
    primitive.add_scales(name, attribute.substr(colon + 1));
  }
}

Primitive logged_primitive(const Words& fields) {
  const std::string_view pass = fields[kPropagation];
  Primitive primitive{.driver = driver_for(fields[kKind]),
                      // Version 2 follows a concat's inputs with a space and its output.
                      .descriptor = std::string(split(fields[kProblem], ' ')[0]),
                      .pass = pass == "backward_weights"     ? Primitive::backward_weights
                              : pass.starts_with("backward") ? Primitive::backward_data
                                                             : Primitive::forward,
                      .sources = {},
                      .algorithm = fields[kKind] == "logsoftmax" ? "logsoftmax" : ""};
  read_attributes(std::string(fields[kAttributes]), primitive);
  for (std::string_view memory : split(fields[kMemories], ' ')) read_memory(memory, primitive);
  if (primitive.sources.empty()) primitive.sources.emplace_back();
  for (std::string_view setting : split(fields[kAuxiliary], ' ')) {
    const Words parts = split(setting, ':');
    if (parts[0] == "alg") primitive.algorithm = parts.back();
    if (parts[0] == "axis") primitive.axis = whole_number("axis", parts.back());
    if (parts[0] == "flags") primitive.flags = lowercase(parts.back());
    if (parts[0] == "msk") primitive.mask = mask_named(parts.back());
    // Other algorithms than ours may have an infinite alpha.
    if (parts[0] == "alpha" && primitive.algorithm.find("elu") != std::string::npos)
      primitive.alpha = real_number("alpha", parts.back());
  }
  return primitive;
}

}  // namespace

bool is_verbose_log(std::string_view text) {
  return std::ranges::any_of(
      kLogMarks, [&](std::string_view mark) { return text.find(mark) != std::string_view::npos; });
}

void import_verbose_log(const std::string& path, std::string_view text,
                        const ImportOptions& options, CaseCollector& collector) {
  // A long log repeats a few calls, so each is translated once.
  std::vector<LoggedCall> calls;
  std::unordered_map<std::string_view, size_t> positions;
  int64_t number = 0;
  bool has_call = false;
  for (std::string_view line : lines_in(text)) {
    ++number;
    const Words fields = call_fields(line);
    if (fields.empty()) continue;
    has_call = true;
    if (fields.size() <= kTime) {
      collector.fail(fmt::format("{}:{}", path, number), "the line is cut short before its time");
      continue;
    }
    const std::string_view call(fields[kKind].data(), fields[kTime].data() - fields[kKind].data());
    const auto [position, is_new] = positions.try_emplace(call, calls.size());
    if (is_new) calls.push_back({line, number});
    if (fields[kOperation].starts_with("exec")) ++calls[position->second].executions;
  }
  if (!has_call) collector.fail(path, "the log has no call; run the program with ONEDNN_VERBOSE=1");

  for (const LoggedCall& call : calls) {
    const Words fields = call_fields(call.line);
    const Origin origin{fmt::format("{}:{}", path, call.line_number), std::string(fields[kKind]),
                        std::max<int64_t>(call.executions, 1)};
    if (origin.op == "sdpa" && fields[kMemories].find(" key") == std::string_view::npos) {
      collector.skip(origin, "its line has an early form");
      continue;
    }
    try {
      Primitive primitive = logged_primitive(fields);
      primitive.batch = options.batch;
      add_primitive(primitive, origin, collector);
    } catch (const BadInput& error) {
      collector.fail(origin.place, error.what());
    }
  }
}

}  // namespace opjury::harness
