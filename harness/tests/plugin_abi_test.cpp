// Every operator goes through the plugin ABI whole: a kernel that knows only what it is told by
// name can put the call together again.

#include <gmock/gmock.h>

#include <fstream>

#include "harness/judge/judge.h"
#include "harness/sources/generate/generator.h"
#include "harness/targets/plugin/plugin_target.h"
#include "harness/targets/plugin/resolved_call.h"
#include "harness/targets/worker/local_connection.h"

namespace opjury::harness {
namespace {

Tensor view_of(const OpjuryTensor& tensor) {
  const DType dtype = *std::ranges::find_if(kAllDTypes, [&](DType candidate) {
    const OpjuryDType own = dlpack_dtype(candidate);
    return own.code == tensor.dtype.code && own.bits == tensor.dtype.bits;
  });
  return Tensor::view(dtype, tensor.data, Dims(tensor.shape, tensor.shape + tensor.ndim),
                      Dims(tensor.strides, tensor.strides + tensor.ndim));
}

Attributes attributes_by_name(const OpjuryCall& call, const Signature& signature) {
  Attributes attrs;
  for (const AttributeSpec& spec : signature.attributes) {
    const char* name = spec.name.c_str();
    const OpjuryAttribute* found = opjury_attribute(&call, name);
    if (found == nullptr) continue;
    switch (found->type) {
      case OPJURY_ATTRIBUTE_FLAG: attrs[name] = opjury_integer(&call, name) != 0; break;
      case OPJURY_ATTRIBUTE_INTEGER: attrs[name] = opjury_integer(&call, name); break;
      case OPJURY_ATTRIBUTE_REAL: attrs[name] = opjury_real(&call, name); break;
      case OPJURY_ATTRIBUTE_TEXT: attrs[name] = std::string(found->text); break;
      default: attrs[name] = Dims(opjury_list(&call, name), found->list + found->length);
    }
  }
  // A plugin gets it in every mode, where a case may give it only in two.
  if (opjury_text_is(&call, "mode", "elu") + opjury_text_is(&call, "mode", "leaky_relu") == 0)
    attrs.erase("alpha");
  return attrs;
}

std::vector<Tensor> inputs_by_name(const OpjuryCall& call, const Signature& signature) {
  std::vector<Tensor> inputs;
  for (const Operand& operand : signature.inputs) {
    const OpjuryTensor* first = opjury_input(&call, operand.name.c_str());
    const int32_t count = operand.count == Operand::one_or_more ? call.num_inputs : 1;
    for (int32_t i = 0; first != nullptr && i < count; ++i) inputs.push_back(view_of(first[i]));
  }
  return inputs;
}

OpjuryStatus run_oracle_by_name(const OpjuryCall& call, const OpjuryTensor* outputs) {
  const Signature& signature = operator_named(call.op).signature;
  const std::vector<Tensor> inputs = inputs_by_name(call, signature);
  const Call rebuilt{call.op, attributes_by_name(call, signature), specs_of(inputs)};
  std::vector<Values> values;
  std::ranges::transform(inputs, std::back_inserter(values), read_values);
  const Reference reference = compute_reference(rebuilt, values);
  EXPECT_EQ(reference.outputs.size(), call.num_outputs);
  for (size_t i = 0; i < reference.outputs.size(); ++i) {
    const Tensor output =
        view_of(*opjury_output(&call, outputs, signature.outputs[i].name.c_str()));
    EXPECT_EQ(output.shape(), reference.outputs[i].values.shape);
    naive::check_output_strides(output.shape(), output.strides());
    write_values(reference.outputs[i].values, output);
  }
  return OPJURY_OK;
}

TEST(Plugin, EveryOperatorArrivesWholeByName) {
  constexpr int kCases = 24;
  for (const Operator& op : operators()) {
    const std::string ops = op.name() == "softmax" ? "softmax+log" : op.name();
    const auto target = make_plugin_target({.abi_version = OPJURY_ABI_VERSION,
                                            .ops = ops.c_str(),
                                            .dtypes = "f32,bf16,u8,i8",
                                            .validates = 1},
                                           run_oracle_by_name);
    LocalConnection connection(*target);
    const Generator generator(connection.info().scope);
    int passed = 0;
    for (int index = 0; index < kCases; ++index) {
      const Problem problem(generator.at(1, index));
      const Verdict verdict = judge(connection, problem);
      EXPECT_FALSE(verdict.failure) << case_line(problem.test) << ": " << verdict.failure->message;
      // Of the valid calls, only a few transposed convolutions have no resolved form.
      if (verdict.unsupported && problem.validity == Validity::valid) {
        EXPECT_THAT(verdict.unsupported->reason, testing::StartsWith("explicit pads cannot say"))
            << case_line(problem.test);
      }
      passed += verdict.passed() ? 1 : 0;
    }
    EXPECT_GT(passed, kCases / 2) << op.name();
  }
}

// Of the table of names in operators.md. A gradient shares its forward operator's row.
std::string row_of(const std::string& op) {
  const std::string name = "`" + op.substr(0, op.rfind("_grad")) + "`";
  std::ifstream page(OPJURY_DOCS "/reference/operators.md");
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| ") && line.find(name) < line.find('|', 1)) return line;
  }
  return "";
}

TEST(Plugin, TheManualHasEveryName) {
  for (const Operator& op : operators()) {
    const std::string row = row_of(op.name());
    const auto expect_named = [&](const std::string& name) {
      EXPECT_THAT(row, testing::HasSubstr("`" + name + "`")) << op.name();
    };
    // The gradient of X is called dX.
    const size_t prefix = op.name().ends_with("_grad") ? 1 : 0;
    for (const auto& input : op.signature.inputs)
      expect_named(input.name == "dY" ? "Y" : input.name);
    for (const auto& output : op.signature.outputs) expect_named(output.name.substr(prefix));
    for (const auto& attribute : op.signature.attributes) expect_named(attribute.name);
  }
}

}  // namespace
}  // namespace opjury::harness
