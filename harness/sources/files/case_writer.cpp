#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/operators/calls.h"
#include "harness/operators/checks/check.h"
#include "harness/problem/buffers.h"
#include "harness/sources/files/case_json.h"

namespace opjury::harness {
namespace {

Json real_json(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  const bool is_plain_whole = std::trunc(value) == value && std::abs(value) < 0x1p53 &&
                              !(value == 0 && std::signbit(value));
  return is_plain_whole ? Json(static_cast<int64_t>(value)) : Json(value);
}

Json data_json(const Values& values) {
  Json data = values.integers;
  for (size_t i = 0; i < values.reals.size(); i += values.parts()) {
    const Json real = real_json(values.reals[i]);
    data.push_back(values.parts() == 1 ? real
                                       : Json::array({real, real_json(values.reals[i + 1])}));
  }
  return data;
}

Json tensor_json(const TensorSpec& spec, const std::optional<Values>& data = {}) {
  Json shape = spec.shape ? Json::array() : Json();
  for (int64_t size : spec.shape.value_or(Dims{}))
    shape.push_back(size == kUnknown ? Json() : Json(size));
  Json json{{"dtype", name_of(spec.dtype)}, {"shape", shape}};
  if (!spec.strides.empty()) json["strides"] = spec.strides;
  if (data) json["data"] = data_json(*data);
  return json;
}

Json expectation_json(const Expectation& expectation) {
  if (expectation.validity == Validity::invalid) return {{"error", true}};
  if (expectation.validity == Validity::invalid_values) return {{"error", "run"}};
  Json outputs = Json::array();
  for (const auto& [spec, data] : expectation.outputs) outputs.push_back(tensor_json(spec, data));
  return {{"outputs", outputs}};
}

Json execution_json(const Execution& execution) {
  const Execution usual;
  Json json;
  if (execution.variant.is_named()) json["variant"] = execution.variant.name();
  if (execution.threads != usual.threads) json["threads"] = execution.threads;
  if (execution.split_finely) json["split_finely"] = true;
  if (execution.guard != usual.guard)
    json["guard"] = kGuardNames.at(static_cast<size_t>(execution.guard));
  if (execution.offset != usual.offset) json["offset"] = execution.offset;
  if (!execution.setup.empty()) json["setup"] = execution.setup;
  if (execution.repeats != usual.repeats) json["repeats"] = execution.repeats;
  if (execution.spread != usual.spread) json["spread"] = execution.spread;
  if (execution.exhaustive) json["exhaustive"] = true;
  if (!execution.buffers.same.empty()) json["same_buffer"] = execution.buffers.same;
  if (execution.buffers.in_place) json["in_place"] = true;
  if (!execution.buffers.reversed.empty()) json["reversed_axes"] = execution.buffers.reversed;
  return json;
}

std::string answer_text(const Json& json, bool may_wrap) {
  return may_wrap ? reports::readable_text(json) : reports::compact_text(json) + "\n";
}

}  // namespace

std::string case_text(const Case& test) {
  Json json{{"format", kCaseFormat}};
  if (!test.name.empty()) json["name"] = test.name;
  if (!test.source.empty()) json["source"] = test.source;
  json["op"] = test.op;
  json["attrs"] = Json::object();
  for (const auto& [name, value] : test.attrs) {
    json["attrs"][name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  json["inputs"] = Json::array();
  for (const Input& input : test.inputs) {
    json["inputs"].push_back(tensor_json(input.visible_spec(), input.data));
    if (input.is_hidden()) json["inputs"].back()["actual_shape"] = *input.spec.shape;
  }
  if (test.fill != Fill{}) {
    json["fill"] = {{"kind", kFillNames.at(static_cast<size_t>(test.fill.kind))},
                    {"seed", test.fill.seed},
                    {"version", test.fill.version()}};
  }
  if (test.out) {
    json["out"] = Json::array();
    for (const Dims& strides : *test.out) json["out"].push_back({{"strides", strides}});
  }
  Execution execution = test.execution;
  execution.buffers = fitting_buffers(test);
  if (execution != Execution{}) json["execution"] = execution_json(execution);
  for (const Case& earlier : test.history)
    json["execution"]["history"].push_back(Json::parse(case_text(earlier)));
  if (test.infer_only) json["infer_only"] = true;
  if (test.expect) json["expect"] = expectation_json(*test.expect);
  if (const std::shared_ptr<Check>& check = operator_of(test).check)
    json["check"] = Json::parse(check->definition.json);
  if (!test.program.empty()) json["program"] = Json::parse(test.program);
  return reports::compact_text(json);
}

std::string whole_case_text(const Problem& problem, Case test) {
  const std::shared_ptr<Check>& check = operator_of(test).check;
  if (check && problem.validity == Validity::valid) {
    test.program = check->recording_of(problem.call, problem.inputs)->json;
    for (size_t i = 0; i < test.history.size(); ++i) {
      Case& earlier = test.history[i];
      const Problem& before = *problem.earlier.at(i);
      if (before.validity == Validity::valid)
        earlier.program = check->recording_of(before.call)->json;
    }
  }
  return case_text(test);
}

std::string reproducer_input(const reports::Finding& finding, const Case& test,
                             const std::vector<std::vector<double>>& bounds) {
  // An infinite bound is written as null.
  return reports::compact_text({{"id", finding.id},
                                {"kind", name_of(finding.kind)},
                                {"message", finding.message},
                                {"variant", finding.variant},
                                {"in_inference", finding.in_inference},
                                {"case", Json::parse(case_text(test))},
                                {"bounds", bounds}});
}

std::string outputs_text(const std::vector<TensorSpec>& outputs, bool may_wrap) {
  Json list = Json::array();
  for (const TensorSpec& output : outputs) {
    list.push_back(tensor_json(output));
    if (output.shape == Dims{}) list.back()["strides"] = Json::array();
  }
  return answer_text({{"outputs", list}}, may_wrap);
}

std::string rejection_text(const InvalidCall& error, bool may_wrap) {
  return answer_text({{"error", error.what()}, {"rule", error.rule()}}, may_wrap);
}

}  // namespace opjury::harness
