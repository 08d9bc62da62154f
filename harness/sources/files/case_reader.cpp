#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/case/aliasing.h"
#include "harness/operators/checks/check.h"
#include "harness/operators/registry.h"
#include "harness/problem/buffers.h"
#include "harness/problem/fill.h"
#include "harness/sources/files/check_json.h"
#include "ops/text.h"
#include "reports/json_file.h"

namespace opjury::harness {
namespace {

void read_version(const Field& field, int newest) {
  if (field.integer(1) > newest) {
    field.fail(fmt::format("version {} needs a newer opjury; this one reads up to {}",
                           field.integer(), newest));
  }
}

Attribute read_attribute(const Field& field) {
  const Json& json = field.json();
  if (json.is_boolean()) return field.flag();
  if (json.is_string()) return field.text();
  if (json.is_array()) return field.integers(INT64_MIN);
  if (field.is_whole()) return field.integer();
  if (!json.is_number())
    field.fail_expecting("a number, a flag, a name or a list of whole numbers");
  return json.get<double>();
}

std::optional<Dims> read_shape(const Field& field) {
  if (field.is_null()) return std::nullopt;
  Dims shape;
  for (const Field& size : field.items())
    shape.push_back(size.is_null() ? kUnknown : size.integer(0));
  if (std::ssize(shape) > kMaxRank) {
    field.fail(fmt::format("the rank is {}, and the limit is {}", shape.size(), kMaxRank));
  }
  return shape;
}

TensorSpec read_spec(const Field& tensor) {
  const Field dtype = tensor.at("dtype");
  const std::string name = dtype.text();
  TensorSpec spec{.shape = read_shape(tensor.at("shape"))};
  try {
    spec.dtype = dtype_named(name);
  } catch (const BadInput& error) {
    dtype.fail(error.what());
  }
  return spec;
}

// An input's values are rounded to its dtype, and expected values are not.
Values read_data(const Field& field, const TensorSpec& spec, bool is_input) {
  if (!is_known(spec)) field.fail("a tensor with data needs a known shape");
  if (field.json().is_array() && checked_element_count(*spec.shape) != std::ssize(field.json())) {
    field.fail(fmt::format("{} values do not make a tensor of shape {}", field.json().size(),
                           shape_text(*spec.shape)));
  }
  const std::vector<Field> items = field.items();
  Values values(spec.dtype, *spec.shape);
  size_t next = 0;
  const auto add_real = [&](const Field& item) {
    const double value = read_real(item);
    const double stored = is_input ? round_to(spec.dtype, value) : value;
    if (std::isinf(stored) && !std::isinf(value)) {
      item.fail(fmt::format("{} is past the range of {}", value, name_of(spec.dtype)));
    }
    values.reals[next++] = stored;
  };
  for (const Field& item : items) {
    if (is_integer(spec.dtype)) {
      const auto [lowest, highest] = integer_range(spec.dtype);
      values.integers[next++] = item.integer(lowest, highest);
    } else if (!is_complex(spec.dtype)) {
      add_real(item);
    } else {
      if (!item.json().is_array() || item.json().size() != 2) item.fail_expecting("[re, im]");
      for (const Field& part : item.items()) add_real(part);
    }
  }
  return values;
}

void read_actual_shape(const Field& field, Input& input) {
  const Dims actual = field.integers(0);
  const std::optional<Dims> visible = std::exchange(input.spec.shape, read_shape(field));
  input.hidden_rank = !visible;
  for (size_t axis = 0; visible && axis < std::min(visible->size(), actual.size()); ++axis) {
    if (visible->at(axis) == kUnknown) input.hidden_axes |= 1U << axis;
  }
  if (input.visible_spec().shape != visible) field.fail("it differs from the known part of shape");
}

Input read_input(const Field& field) {
  field.allow_only({"dtype", "shape", "strides", "data", "actual_shape"});
  Input input{read_spec(field)};
  if (const auto strides = field.find("strides")) {
    input.spec.strides = strides->integers(0);
    if (!input.spec.shape || input.spec.strides.size() != input.spec.shape->size()) {
      strides->fail(fmt::format("{} strides do not suit {}", input.spec.strides.size(),
                                spec_text(input.spec)));
    }
  }
  if (const auto data = field.find("data")) {
    input.data = read_data(*data, input.spec, true);
    if (const std::optional<int64_t> element = share_aliased_values(*input.data, input.spec)) {
      data->fail(fmt::format("element {} shares its place with an earlier one, and differs from it",
                             list_text(unravel(*element, *input.spec.shape))));
    }
  }
  if (const auto actual = field.find("actual_shape")) read_actual_shape(*actual, input);
  return input;
}

Fill read_fill(const Field& field) {
  field.allow_only({"kind", "seed", "version"});
  Fill fill;
  if (const auto version = field.find("version")) read_version(*version, kFillVersion);
  if (const auto kind = field.find("kind"))
    fill.kind = static_cast<FillKind>(kind->choice(kFillNames));
  if (const auto seed = field.find("seed")) fill.seed = seed->seed();
  return fill;
}

Execution read_execution(const Field& field) {
  constexpr int64_t kMostThreads = 1024;
  constexpr int64_t kLargestOffset = 4096;
  field.allow_only({"variant", "threads", "split_finely", "guard", "offset", "setup", "history",
                    "repeats", "spread", "exhaustive", "same_buffer", "in_place", "reversed_axes"});
  Execution execution;
  if (const auto variant = field.find("variant")) execution.variant = variant->text();
  if (const auto threads = field.find("threads"))
    execution.threads = threads->integer(1, kMostThreads);
  if (const auto split = field.find("split_finely")) execution.split_finely = split->flag();
  if (const auto guard = field.find("guard"))
    execution.guard = static_cast<Guard>(guard->choice(kGuardNames));
  if (const auto offset = field.find("offset"))
    execution.offset = offset->integer(0, kLargestOffset);
  if (const auto setup = field.find("setup")) execution.setup = setup->text();
  if (const auto repeats = field.find("repeats"))
    execution.repeats = repeats->integer(1, kMostRepeats);
  if (const auto spread = field.find("spread"))
    execution.spread = spread->integer(1, int64_t{1} << 33);
  if (const auto exhaustive = field.find("exhaustive")) execution.exhaustive = exhaustive->flag();
  if (const auto same = field.find("same_buffer")) execution.buffers.same = same->integers(0);
  if (const auto in_place = field.find("in_place")) execution.buffers.in_place = in_place->flag();
  if (const auto reversed = field.find("reversed_axes")) {
    for (const Field& axes : reversed->items())
      execution.buffers.reversed.push_back(axes.integers(0));
  }
  return execution;
}

Expectation read_expectation(const Field& field) {
  field.allow_only({"outputs", "error"});
  if (const auto error = field.find("error")) {
    const bool when_run = error->json().is_string();
    if (when_run && lowercase(error->text()) != "run") error->fail_expecting(R"(true or "run")");
    if (when_run || error->flag()) {
      if (field.find("outputs")) field.fail("it has both outputs and an error");
      return {when_run ? Validity::invalid_values : Validity::invalid};
    }
  }
  Expectation expectation;
  const Field outputs = field.at("outputs");
  for (const Field& output : outputs.items()) {
    output.allow_only({"dtype", "shape", "data"});
    ExpectedOutput& expected = expectation.outputs.emplace_back(ExpectedOutput{read_spec(output)});
    if (const auto data = output.find("data"))
      expected.data = read_data(*data, expected.spec, false);
  }
  return expectation;
}

const Operator& read_operator(const Field& root) {
  const std::optional<Field> declared = root.find("check");
  if (!declared) {
    const Operator& op = operators()[root.at("op").choice(operator_names())];
    if (op.check) root.at("check");
    return op;
  }
  const std::string name = root.at("op").text();
  if (name.find_first_of(std::string_view("/\0", 2)) != std::string::npos)
    root.at("op").fail("a name has no '/'");
  const auto known = std::ranges::find(operators(), name, &Operator::name);
  if (known != operators().end() && known->check &&
      known->check->definition.json == reports::compact_text(declared->json()))
    return *known;
  try {
    return add_check(std::make_shared<Check>(read_definition(name, *declared), CheckSearch{},
                                             nullptr, input_values));
  } catch (const reports::BadField&) {
    throw;
  } catch (const BadInput& error) {
    declared->fail(error.what());
  }
}

void read_program(const Field& field, Check& check, Case& test) {
  Recording recording = read_recording(field);
  recording.json = test.program = reports::compact_text(field.json());
  try {
    check.keep(
        test.call(), [&] { return input_values(test, true); }, std::move(recording));
  } catch (const InvalidCall& error) {
    field.fail(error.what());
  }
}

}  // namespace

double read_real(const Field& field) {
  if (field.json().is_number()) return field.json().get<double>();
  const std::string name = field.json().is_string() ? lowercase(field.text()) : "";
  if (name == "nan") return NAN;
  if (name == "inf" || name == "infinity") return INFINITY;
  if (name == "-inf" || name == "-infinity") return -INFINITY;
  field.fail_expecting(R"(a number, "nan", "inf" or "-inf")");
}

Case read_case(const Field& root) {
  if (const auto format = root.find("format")) read_version(*format, kCaseFormat);
  root.allow_only({"format", "name", "source", "op", "attrs", "inputs", "fill", "out", "expect",
                   "execution", "infer_only", "check", "program", "$schema"});
  const Operator& op = read_operator(root);
  Case test{op.name()};
  if (const auto attrs = root.find("attrs")) {
    for (const auto& [name, value] : op.check ? attrs->entries() : attrs->members()) {
      if (!value.is_null()) test.attrs[name] = read_attribute(value);
    }
  }
  const Field inputs = root.at("inputs");
  for (const Field& input : inputs.items()) test.inputs.push_back(read_input(input));
  if (const auto out = root.find("out")) {
    test.out.emplace();
    for (const Field& buffer : out->items()) {
      buffer.allow_only({"strides"});
      test.out->push_back(buffer.at("strides").integers(0));
    }
  }
  if (const auto fill = root.find("fill")) test.fill = read_fill(*fill);
  if (const auto expect = root.find("expect")) test.expect = read_expectation(*expect);
  if (const auto execution = root.find("execution")) {
    test.execution = read_execution(*execution);
    if (const auto history = execution->find("history")) {
      for (const Field& earlier : history->items()) {
        test.history.push_back(read_case(earlier));
        if (!test.history.back().history.empty())
          earlier.fail("an earlier call has no history of its own");
      }
    }
  }
  if (const auto infer_only = root.find("infer_only")) test.infer_only = infer_only->flag();
  try {
    check_buffers(test);
  } catch (const BadInput& error) {
    root.at("execution").fail(error.what());
  }
  if (const auto name = root.find("name")) test.name = name->text();
  if (const auto source = root.find("source")) test.source = source->text();
  if (op.check) test.dtype_input = op.check->definition.dtype_input();
  if (const auto program = root.find("program")) {
    if (!op.check) program->fail("only a case with a `check` has one");
    read_program(*program, *op.check, test);
  }
  return test;
}

Case parse_case(std::string_view text) {
  Json json;
  reports::read_json_value(text, json);
  return read_case(Field(json));
}

}  // namespace opjury::harness
