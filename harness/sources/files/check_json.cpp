#include "harness/sources/files/check_json.h"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "oracles/balls/balls.h"

namespace opjury::harness {
namespace {

// The user never sees this JSON, so an error names the argument.
template <class Read>
void naming_input(const std::string& name, Read read) try {
  read();
} catch (const reports::BadField&) {
  throw;
} catch (const BadInput& error) {
  throw BadInput(fmt::format("the input '{}': {}", name, error.what()));
}

std::optional<Limit> read_limit(const std::optional<Field>& field) {
  if (!field) return std::nullopt;
  return field->json().is_string() ? Limit{0, Expression(field->text())} : Limit{read_real(*field)};
}

DeclaredTensor read_tensor(const Field& field, Strides layouts) {
  field.allow_only(
      {"name", "kind", "shape", "dtype", "layouts", "low", "high", "also", "grad", "mutated"});
  DeclaredTensor tensor{
      field.at("name").text(),
      static_cast<DeclaredTensor::Kind>(field.at("kind").choice(DeclaredTensor::kKindNames)),
      ShapePattern(field.at("shape").text())};
  if (const auto dtype = field.find("dtype")) tensor.dtype = dtype_named(dtype->text());
  const std::optional<Field> own = field.find("layouts");
  tensor.layouts =
      own ? static_cast<Strides>(position_of("layouts", own->text(), kStridesNames)) : layouts;
  tensor.low = read_limit(field.find("low"));
  tensor.high = read_limit(field.find("high"));
  if (const auto also = field.find("also")) {
    for (const Field& extra : also->items()) tensor.also.push_back(read_real(extra));
  }
  if (const auto grad = field.find("grad")) tensor.has_gradient = grad->flag();
  if (const auto mutated = field.find("mutated")) tensor.is_mutated = mutated->flag();
  const DType dtype = tensor.dtype.value_or(DType::f32);
  if (is_complex(dtype)) throw BadInput("complex numbers have no rules");
  if (tensor.kind != DeclaredTensor::plain && !(is_integer(dtype) && tensor.low && tensor.high))
    throw BadInput("indices and offsets need an integer dtype, and a limit");
  for (double extra : is_integer(dtype) ? tensor.also : std::vector<double>()) {
    const auto [lowest, highest] = integer_range(dtype);
    if (std::trunc(extra) != extra || extra < static_cast<double>(lowest) ||
        extra > static_cast<double>(highest))
      throw BadInput(fmt::format("`also` has {}, which is no {}", extra, name_of(dtype)));
  }
  return tensor;
}

void read_argument(const Field& field, CheckDefinition& definition) {
  const std::string name = field.at("name").text();
  naming_input(name, [&] {
    if (const auto choices = field.find("choices")) {
      for (const Field& text : choices->items()) definition.choices[name].push_back(text.text());
      if (!definition.choices.contains(name)) throw BadInput("its list of values is empty");
    } else if (const auto size = field.find("size")) {
      definition.numbers.emplace(name, size->text());
    } else {
      definition.tensors.push_back(read_tensor(field, definition.layouts));
    }
  });
}

void refuse_clash(const CheckDefinition& definition) {
  for (const std::string& name : definition.size_names()) {
    const auto number = definition.numbers.find(name);
    if (definition.choices.contains(name) ||
        (number != definition.numbers.end() && number->second.text() != name)) {
      throw BadInput(
          fmt::format("'{0}' is the name of a size and of an input; to pass the size, write "
                      "opjury.size(\"{0}\"), "
                      "and list its values in `sizes`",
                      name));
    }
  }
}

// The bytes of a dense tensor, in hexadecimal.
Values read_bytes(const Field& field, DType dtype, const Dims& shape) {
  const auto& text = field.json().get_ref<const std::string&>();
  const int64_t bytes = std::ssize(text) / 2;
  if (checked_element_count(shape) != bytes / size_of(dtype) ||
      std::ssize(text) % (2 * size_of(dtype)) != 0)
    field.fail("its length does not suit the step's shape");
  const Tensor tensor = Tensor::empty(dtype, shape);
  for (int64_t i = 0; i < bytes; ++i) {
    uint8_t byte = 0;
    const char* const digits = &text[2 * i];
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2)
      field.fail_expecting("hexadecimal digits");
    tensor.bytes()[i] = std::byte{byte};
  }
  return read_values(tensor);
}

// [primitive, dtype, shape, operands, parameters], and for a constant its bytes, or [its number].
balls::Step read_step(const Field& field) {
  const std::vector<Field> parts = field.items();
  if (parts.size() != 5 && parts.size() != 6) field.fail_expecting("a step of five or six parts");
  balls::Step step{balls::find_primitive(parts[0].text()), dtype_named(parts[1].text()),
                   parts[2].integers(0), parts[3].integers(0), parts[4].integers(INT64_MIN)};
  if (step.primitive == nullptr) parts[0].fail("this primitive needs a newer opjury");
  if (parts.size() == 5) return step;
  if (parts[5].json().is_string()) {
    step.data = read_bytes(parts[5], step.dtype, step.shape);
  } else if (const std::vector<Field> numbers = parts[5].items(); numbers.size() == 1) {
    step.data.emplace(DType::f64, Dims());
    step.data->reals[0] = read_real(numbers[0]);
  }
  return step;
}

}  // namespace

CheckDefinition read_definition(const std::string& name, const Field& root) {
  root.allow_only({"inputs", "layouts", "special", "precision", "device", "least", "interpreted"});
  CheckDefinition definition{name, reports::compact_text(root.json())};
  definition.layouts =
      static_cast<Strides>(position_of("layouts", root.at("layouts").text(), kStridesNames));
  definition.takes_special = root.at("special").flag();
  if (const auto interpreted = root.find("interpreted"))
    definition.is_interpreted = interpreted->flag();
  definition.leeway = static_cast<balls::Leeway>(
      position_of("precision", root.at("precision").text(), balls::kLeewayNames));
  const Field least = root.at("least");
  for (const auto& [size, value] : least.entries()) definition.least_sizes[size] = value.integer(0);
  const Field inputs = root.at("inputs");
  for (const Field& input : inputs.items()) read_argument(input, definition);
  if (definition.tensors.empty())
    throw BadInput(
        "a check needs at least one tensor among its inputs; a shape is a string such as '4 8', "
        "and a list holds plain values");
  refuse_clash(definition);
  return definition;
}

CheckSearch read_search(const Field& root, const CheckDefinition& definition) {
  CheckSearch search;
  const std::vector<std::string> names = definition.size_names();
  const auto known_size = [&](const char* option, const std::string& name) {
    if (std::ranges::count(names, name) > 0) return name;
    const std::vector<std::string_view> known(names.begin(), names.end());
    throw BadInput(fmt::format("`{}` has '{}', which is a size of no input; {}", option, name,
                               suggest(name, known)));
  };
  const Field sizes = root.at("sizes");
  for (const auto& [name, values] : sizes.entries()) {
    Dims& allowed = search.sizes[known_size("sizes", name)] = values.integers(0);
    if (allowed.empty()) throw BadInput(fmt::format("`sizes` allows no value for '{}'", name));
    std::ranges::sort(allowed);
  }
  if (const auto where = root.find("where")) {
    for (const Field& name : where->items()) known_size("where", name.text());
    search.has_condition = true;
  }
  const Field dtypes = root.at("dtypes");
  for (const Field& dtype : dtypes.items()) search.dtypes.push_back(dtype_named(dtype.text()));
  if (search.dtypes.empty() || std::ranges::any_of(search.dtypes, is_complex))
    throw BadInput("`dtypes` needs at least one dtype, and none that is complex");
  if (const std::optional<DType> own = definition.tensors[definition.dtype_input()].dtype)
    search.dtypes = {*own};
  return search;
}

Recording read_recording(const Field& root) {
  root.allow_only({"steps", "outputs", "backward", "seeded", "for_any_values"});
  Recording recording{.seeded_outputs = root.at("seeded").integers(0),
                      .is_for_any_values = root.at("for_any_values").flag()};
  balls::Program& program = recording.program;
  const Field steps = root.at("steps");
  for (const Field& step : steps.items()) program.steps.push_back(read_step(step));
  program.outputs = root.at("outputs").integers(0);
  if (const auto backward = root.find("backward")) program.backward = backward->integer(0);
  try {
    program.check();
    for (int64_t output : recording.seeded_outputs)
      balls::require(output < std::ssize(program.outputs),
                     "a gradient is drawn for an output that it lacks");
  } catch (const balls::BadProgram& error) {
    root.fail(error.what());
  }
  return recording;
}

}  // namespace opjury::harness
