// `write_schemas FROM TO` copies the schemas, and adds to that of cases what the tables of
// operators and dtypes say.

#include <nlohmann/json.hpp>

#include "harness/operators/registry.h"
#include "harness/problem/limits.h"
#include "reports/files.h"
#include "reports/json_file.h"

namespace opjury::harness {
namespace {

using reports::Json;

Json attribute_schema(const AttributeSpec& spec) {
  Json schema{{"type", spec.type == AttributeSpec::real ? "number" : "integer"}};
  if (spec.type == AttributeSpec::flag) schema = {{"enum", {true, false, 1, 0}}};
  if (spec.type == AttributeSpec::list) schema = {{"type", "array"}};
  if (spec.type == AttributeSpec::choice) {
    std::string pattern;
    for (const std::string& choice : spec.choices) {
      pattern += '|';
      for (char letter : choice)
        pattern += fmt::format("[{:c}{:c}]", std::toupper(letter), std::tolower(letter));
    }
    schema = {{"type", "string"},
              {"pattern", "^(" + pattern.substr(1) + ")$"},
              {"examples", spec.choices}};
  }
  if (spec.presence == AttributeSpec::defaulted)
    std::visit(
        [&](const auto& usual) {
          (spec.per_axis > 0 ? schema["items"] : schema)["default"] = usual;
        },
        spec.usual);
  return schema;
}

Json call_schema(const Signature& signature) {
  Json attrs{{"properties", Json::object()}, {"additionalProperties", false}};
  for (const AttributeSpec& spec : signature.attributes) {
    attrs["properties"][spec.name] = attribute_schema(spec);
    if (spec.presence == AttributeSpec::required) attrs["required"].push_back(spec.name);
  }
  Json inputs{{"minItems", signature.fewest_inputs()}};
  if (signature.most_inputs() != SIZE_MAX) inputs["maxItems"] = signature.most_inputs();
  for (const Operand& operand : signature.inputs) {
    // From here on, a place may hold the gradient instead.
    if (operand.count == Operand::optional && signature.inputs.back().role == Operand::gradient)
      break;
    Json& input = inputs["prefixItems"].emplace_back(Json{{"title", operand.name}});
    for (DType dtype : kAllDTypes) {
      if (signature.dtypes[operand.type].contains(dtype))
        input["properties"]["dtype"]["enum"].push_back(name_of(dtype));
    }
  }
  return {{"properties", {{"attrs", attrs}, {"inputs", inputs}}},
          {"required", Json::array({attrs.contains("required") ? "attrs" : "op"})}};
}

void complete(Json& schema) {
  for (DType dtype : kAllDTypes) schema["$defs"]["dtype"]["enum"].push_back(name_of(dtype));
  schema["if"] = {{"required", Json::array({"check"})}};
  schema["else"]["properties"]["op"]["enum"] = operator_names();
  // A case that expects an error may break its signature, and so may an earlier call.
  Json earlier = schema;
  for (const char* key : {"$schema", "$defs"}) earlier.erase(key);
  earlier["properties"]["execution"]["properties"].erase("history");
  schema["properties"]["execution"]["properties"]["history"]["items"] = earlier;
  for (const Operator& op : operators()) {
    const Json is_of_op{
        {"properties", {{"op", {{"const", op.name()}}}, {"expect", {{"required", {"outputs"}}}}}}};
    schema["allOf"].push_back({{"if", is_of_op}, {"then", call_schema(op.signature)}});
  }
}

}  // namespace
}  // namespace opjury::harness

int main(int argc, char** argv) try {
  namespace fs = std::filesystem;
  using namespace opjury;
  if (argc != 3) throw std::invalid_argument("usage: write_schemas FROM TO");
  fs::copy(argv[1], argv[2], fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  const fs::path path = fs::path(argv[2]) / "case.schema.json";
  reports::Json schema = reports::Json::parse(harness::read_text_file(path, {}));
  harness::complete(schema);
  reports::write_atomically(path, reports::readable_text(schema));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "write_schemas: %s\n", error.what());
  return 2;
}
