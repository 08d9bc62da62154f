#include "harness/targets/worker/python_messages.h"

#include <nlohmann/json.hpp>

#include "harness/case/names.h"
#include "harness/operators/checks/check.h"
#include "harness/operators/registry.h"

namespace opjury::harness {
namespace {

using Object = nlohmann::json;

Object placed_tensor(const TensorSpec& spec, const std::optional<int64_t>& offset) {
  Object shape = spec.shape ? Object::array() : Object();
  for (int64_t size : spec.shape.value_or(Dims{}))
    shape.push_back(size == kUnknown ? Object() : Object(size));
  Object tensor{{"dtype", name_of(spec.dtype)}, {"shape", std::move(shape)}};
  tensor["strides"] = is_known(spec) ? Object(strides_of(spec)) : Object();
  if (offset) tensor["offset"] = *offset;
  return tensor;
}

Object placed_outputs(std::span<const TensorSpec> specs, const Request& request,
                      const Arena& arena) {
  Object list = Object::array();
  for (const TensorSpec& spec : specs) {
    std::optional<int64_t> offset;
    if (request.action != Action::infer) {
      offset = arena.offset_of(
          arena.output_region(list.size(), spec.dtype, span_bytes(spec), request.execution));
    }
    list.push_back(placed_tensor(spec, offset));
  }
  return list;
}

ReturnedOutput returned_output(const Object& json) {
  ReturnedOutput output{{dtype_named(json.at("dtype"))}, json.value("slot", -1), true};
  if (!json.at("shape").is_null()) output.spec.shape.emplace();
  for (const Object& size : json.at("shape"))
    output.spec.shape->push_back(size.is_null() ? kUnknown : size.get<int64_t>());
  if (!json.at("strides").is_null()) output.spec.strides = json.at("strides").get<Dims>();
  return output;
}

// A kernel is a plain function, which gets the calls of whatever checks are at hand.
TargetInfo info_for_checks(const std::string& version) {
  TargetInfo info{.version = version,
                  .scope = {.invalid_calls = false,
                            .shape_only_calls = false,
                            .unknown_sizes = false,
                            .out_buffers = false},
                  .infers = false};
  for (DType dtype : kAllDTypes) info.scope.dtypes.insert(dtype);
  for (const Operator& op : operators()) {
    if (!op.check) continue;
    info.scope.ops.insert(op.name());
    const std::string leeway(
        balls::kLeewayNames.at(static_cast<size_t>(op.check->definition.leeway)));
    info.precision = static_cast<Precision>(position_of("precision", leeway, kPrecisionNames));
  }
  if (info.scope.ops.empty()) throw BadInput("a kernel takes only the findings of `opjury.check`");
  return info;
}

}  // namespace

std::string python_request(const Request& request, const Arena& arena, Seconds timeout) {
  constexpr const char* kActions[] = {"infer", "run",   "prepare", "time",
                                      "sweep", "admit", "record"};
  Object json{
      {"action", kActions[static_cast<int>(request.action)]},
      {"op", request.call.op},
      {"attrs", Object::object()},
      {"inputs", Object::array()},
      {"out", placed_outputs(request.out, request, arena)},
      {"returns", placed_outputs(request.out.empty() ? request.returns : std::vector<TensorSpec>{},
                                 request, arena)},
      {"variant", request.execution.variant.name()},
      {"timeout", timeout.count()},
      {"threads", request.execution.threads},
      {"reversed", request.execution.buffers.reversed},
      {"arena", {Arena::kSlots, Arena::kGuardBytes, arena.slot_bytes()}}};
  for (const auto& [name, value] : request.call.attrs) {
    json["attrs"][name] = std::visit([](const auto& held) { return Object(held); }, value);
  }
  // A request to time what was prepared has no call.
  if (const Check* check =
          request.action == Action::time ? nullptr : operator_named(request.call.op).check.get()) {
    json["check"] = check->definition.json;
    json["most_work"] = request.most_work;
  }
  const std::vector<TensorSpec>& inputs = request.call.inputs;
  std::vector<Region> regions;
  if (request.action != Action::infer) regions = arena.input_regions(inputs, request.execution);
  for (size_t i = 0; i < inputs.size(); ++i) {
    json["inputs"].push_back(placed_tensor(
        inputs[i], regions.empty() ? std::nullopt : std::optional(arena.offset_of(regions[i]))));
  }
  return json.dump();
}

bool is_compiling_note(const std::string& text) { return text == R"({"status": "compiling"})"; }

std::optional<Reply> python_reply(const std::string& text) {
  constexpr std::array<std::string_view, 6> kStatuses = {
      "answered", "malformed", "rejected", "unsupported", "crashed", "out_of_memory"};
  try {
    const Object json = Object::parse(text);
    Reply reply{.status = static_cast<Status>(position_of("status", json.at("status"), kStatuses)),
                .message = json.value("message", ""),
                .seconds = json.value("seconds", 0.0),
                .exception = json.value("exception", ""),
                .is_slip = json.value("is_slip", false),
                .rewriting = json.value("rewriting", ""),
                .interpreted_steps = json.value("interpreted_steps", int64_t{0})};
    for (const Object& output : json.value("outputs", Object::array()))
      reply.outputs.push_back(returned_output(output));
    return reply;
  } catch (const Object::exception&) {
    return std::nullopt;
  }
}

std::optional<Greeting> python_greeting(const std::string& text) {
  try {
    const Object json = Object::parse(text);
    if (json.contains("error")) return Greeting{json.at("error")};
    if (json.contains("takes_checks")) return Greeting{"", info_for_checks(json.at("version"))};
    const Declaration declaration{
        {json.at("ops"), json.at("dtypes"), json.at("ranks"), json.at("layouts")},
        json.at("version"),
        json.at("variants"),
        json.at("precision"),
        json.at("contract")};
    TargetInfo info = info_of(declaration, json.at("infers"), json.at("runs"));
    info.scope.invalid_calls = json.at("validates");
    info.scope.unknown_sizes = info.infers && json.at("unknown_sizes");
    info.infers_completely = json.at("infers_completely");
    info.scope.out_buffers = json.at("takes_out");
    info.takes_resolved_attributes = json.at("resolves");
    info.scope.unknown_sizes &= !info.takes_resolved_attributes;
    return Greeting{"", info};
  } catch (const BadInput& error) {
    return Greeting{error.what()};
  } catch (const Object::exception&) {
    return std::nullopt;
  }
}

}  // namespace opjury::harness
