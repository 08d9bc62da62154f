#include <fmt/format.h>

#include <cmath>

#include "ops/text.h"
#include "oracles/float_format.h"
#include "oracles/naive/naive.h"
#include "oracles/onednn/reproducer_prelude.h"
#include "oracles/onednn/translation.h"

namespace opjury::onednn {
namespace {

struct Spelling {
  const char* storage;
  const char* dtype;
  const char* widen;
};

Spelling spelling_of(DType dtype) {
  constexpr const char* kAsIs = "[](double value) { return value; }";
  switch (dtype) {
    case DType::f32: return {"float", "f32", kAsIs};
    case DType::f16: return {"uint16_t", "f16", "from_half"};
    case DType::bf16: return {"uint16_t", "bf16", "from_bfloat"};
    case DType::i32: return {"int32_t", "s32", kAsIs};
    case DType::i8: return {"int8_t", "s8", kAsIs};
    case DType::u8: return {"uint8_t", "u8", kAsIs};
    default: throw Unsupported(fmt::format("oneDNN has no {} on a CPU", name_of(dtype)));
  }
}

std::string number_text(double value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value > 0 ? "INFINITY" : "-INFINITY";
  return fmt::format(std::abs(value) < 1e7 ? fmt::runtime("{}") : fmt::runtime("{:.17e}"), value);
}

std::string braced(const std::vector<std::string>& items) {
  constexpr size_t kPerLine = 10;
  std::string text;
  for (size_t i = 0; i < items.size(); ++i)
    text += (i == 0 ? "" : i % kPerLine == 0 ? ",\n      " : ", ") + items[i];
  return fmt::format("{{{}}}", text);
}

std::string dims_text(const Dims& dims) { return fmt::format("dims{{{}}}", fmt::join(dims, ", ")); }

// Staged tensors have no gaps, so their memory is all of their elements.
std::string memory_text(const Tensor& tensor) {
  const Tensor flat = tensor.as_strided({tensor.size()}, {1});
  const Values values = read_values(flat);
  std::vector<std::string> items;
  for (int64_t i = 0; i < values.size(); ++i) {
    if (size_of(tensor.dtype()) == 2) {
      items.push_back(fmt::format("{:#06x}", reinterpret_cast<const uint16_t*>(flat.bytes())[i]));
    } else {
      items.push_back(is_integer(values.dtype) ? std::to_string(values.integers[i])
                                               : number_text(values.reals[i]));
    }
  }
  return braced(items);
}

std::string declaration(std::string_view name, const Tensor& tensor, const std::string& values) {
  const Spelling spelling = spelling_of(tensor.dtype());
  return fmt::format("  memory {} = tensor<{}>({}, type::{}, {},\n      {});\n", name,
                     spelling.storage, dims_text(tensor.shape()), spelling.dtype,
                     dims_text(tensor.strides()), values);
}

std::string input_text(std::string_view name, const Tensor& tensor) {
  return declaration(name, tensor, memory_text(tensor));
}

std::string window_text(const Window& window) {
  return fmt::format("/*dilations*/ {}, /*pads*/ {}, {}", dims_text(window.dilations),
                     dims_text(window.pads_begin), dims_text(window.pads_end));
}

std::string unary_text(std::string_view operation, const Tensor& x, const std::string& parameters) {
  return input_text("src", x) + fmt::format(
                                    "  {0}(DESCRIBE({0}, {1}))\n      .execute(queue, "
                                    "{{{{DNNL_ARG_SRC, src}}, {{DNNL_ARG_DST, dst}}}});\n",
                                    operation, parameters);
}

std::string call_text(const Convolution& call) {
  const auto layout = [](std::string_view name, const Tensor& tensor, bool is_any) {
    return is_any ? fmt::format("memory::desc({}, type::{}, memory::format_tag::any)",
                                dims_text(tensor.shape()), spelling_of(tensor.dtype()).dtype)
                  : fmt::format("{}.get_desc()", name);
  };
  return input_text("src", call.x) + input_text("weights", call.weights) +
         (call.bias ? input_text("bias", *call.bias) : "") +
         fmt::format(
             R"(  auto pd = DESCRIBE({0}_forward, prop_kind::forward_inference, algorithm::{0}_direct,
      {1},
      {2},
      {3}, {4},
      /*strides*/ {5}, {6});
  std::printf("%s\n", pd.impl_info_str());
  memory result = reordered(dst, pd.dst_desc());
  {0}_forward(pd).execute(queue, {{{{DNNL_ARG_SRC, reordered(src, pd.src_desc())}},
      {{DNNL_ARG_WEIGHTS, reordered(weights, pd.weights_desc())}},{7} {{DNNL_ARG_DST, result}}}});
  dst = reordered(result, dst.get_desc());
)",
             call.transposed ? "deconvolution" : "convolution",
             layout("src", call.x, call.reorders_activations),
             layout("weights", call.weights, true),
             call.bias ? "bias.get_desc()" : "memory::desc()",
             layout("dst", call.y, call.reorders_activations), dims_text(call.window.strides),
             window_text(call.window), call.bias ? " {DNNL_ARG_BIAS, bias}," : "");
}

std::string call_text(const Pooling& call) {
  constexpr const char* kNames[] = {"max", "avg_include_padding", "avg_exclude_padding"};
  return unary_text("pooling", call.x,
                    fmt::format("prop_kind::forward_inference, algorithm::pooling_{},\n      "
                                "src.get_desc(), dst.get_desc(), "
                                "/*strides*/ {}, /*kernel*/ {},\n      {}",
                                kNames[static_cast<int>(call.kind)], dims_text(call.window.strides),
                                dims_text(call.window.kernel), window_text(call.window)));
}

std::string call_text(const Concat& call) {
  std::string text =
      "  std::vector<memory::desc> layouts;\n  std::unordered_map<int, memory> "
      "arguments{{DNNL_ARG_DST, dst}};\n";
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    text += input_text(fmt::format("src{}", i), call.inputs[i]) +
            fmt::format(
                "  layouts.push_back(src{0}.get_desc());\n  arguments[DNNL_ARG_MULTIPLE_SRC + {0}] "
                "= src{0};\n",
                i);
  }
  return text +
         fmt::format("  concat(CONCAT(dst.get_desc(), {}, layouts)).execute(queue, arguments);\n",
                     call.axis);
}

std::string call_text(const Matmul& call) {
  return input_text("a", call.a) + input_text("b", call.b) +
         "  matmul(DESCRIBE(matmul, a.get_desc(), b.get_desc(), dst.get_desc()))\n"
         "      .execute(queue, {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, "
         "dst}});\n";
}

std::string call_text(const Eltwise& call) {
  constexpr const char* kNames[] = {"relu", "elu", "logistic", "tanh", "abs"};
  return unary_text("eltwise_forward", call.x,
                    fmt::format("prop_kind::forward_inference, algorithm::eltwise_{},\n      "
                                "ELTWISE_DATA(src.get_desc()), float({}), 0.f",
                                kNames[static_cast<int>(call.kind)], call.alpha));
}

std::string call_text(const Reduction& call) {
  return unary_text("reduction", call.x,
                    fmt::format("algorithm::reduction_{}, src.get_desc(), dst.get_desc(), 0.f, 0.f",
                                call.largest ? "max" : "min"));
}

// An oracle's concat moves bytes, so the answer is compared as bytes.
ReferenceOutput as_stored(const ReferenceOutput& expected, const Tensor& y) {
  if (expected.values.size() == y.size()) return expected;
  const Tensor dense = to_tensor(expected.values, expected.values.dtype);
  return {read_values(Tensor::view(DType::u8, dense.bytes(), y.shape()))};
}

std::string check_text(const ReferenceOutput& expected, const Tensor& y) {
  std::vector<std::string> values(y.size());
  std::vector<std::string> bounds(y.size());
  int64_t element = 0;
  for_each_offset(y.shape(), y.strides(), [&](int64_t offset) {
    const Values& truth = expected.values;
    values[offset] = is_integer(truth.dtype) ? std::to_string(truth.integers[element])
                                             : number_text(truth.reals[element]);
    const Bound bound = expected.bound(element++);
    bounds[offset] = bound.is_judged() ? number_text(bound.limit) : "-1";
  });
  const Spelling spelling = spelling_of(y.dtype());
  return fmt::format(
      "  queue.wait();\n  return check<{}>(dst, {}, {},\n      /*expected*/ {},\n      /*bounds*/ "
      "{});\n",
      spelling.storage, spelling.widen, number_text(float_format(y.dtype()).largest),
      braced(values), braced(bounds));
}

}  // namespace

std::string reproducer(const Call& call, std::span<const Tensor> inputs, std::span<Tensor> outputs,
                       Mode mode) {
  Translation translation(call, inputs, outputs, mode);
  translate(translation);
  translation.stage();
  std::vector<Values> values;
  for (const Tensor& input : inputs) values.push_back(read_values(input));
  const Reference reference = naive::compute(
      {call.op, translation.primitive_attrs.value_or(call.attrs), call.inputs}, values);
  return std::visit(
      [&](const auto& primitive) {
        const Tensor& y = primitive.y;
        // A value that stands out where the primitive writes nothing.
        const std::string unwritten =
            fmt::format("std::vector<{}>({}, {})", spelling_of(y.dtype()).storage, y.size(),
                        y.dtype() == DType::f32 ? "NAN"
                        : is_integer(y.dtype()) ? "113"
                                                : "0x7FFF");
        return fmt::format("{}\nint main() {{\n{}{}{}}}\n", kReproducerPrelude,
                           declaration("dst", y, unwritten), call_text(primitive),
                           check_text(as_stored(reference.outputs[0], y), y));
      },
      *translation.primitive);
}

}  // namespace opjury::onednn
