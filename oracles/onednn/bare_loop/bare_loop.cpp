// The least that checking oneDNN's convolutions can cost: one process, one primitive for each case,
// plain loops and one tolerance. It reads f32 conv cases with explicit pads, one a line.

#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <oneapi/dnnl/dnnl.hpp>
#include <random>

namespace {

using dnnl::memory;
using Dims = memory::dims;

int64_t product(const Dims& sizes) {
  return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

struct Conv {
  explicit Conv(const nlohmann::json& test) : has_bias(test.at("inputs").size() == 3) {
    x = test["inputs"][0].at("shape").get<Dims>();
    w = test["inputs"][1].at("shape").get<Dims>();
    const auto rank = std::ssize(x) - 2;
    const nlohmann::json attrs = test.value("attrs", nlohmann::json::object());
    group = attrs.value("group", 1);
    strides = attrs.value("strides", Dims(rank, 1));
    gaps = attrs.value("dilations", Dims(rank, 1));
    const Dims pads = attrs.value("pads", Dims(2 * rank, 0));
    begins.assign(pads.begin(), pads.begin() + rank);
    ends.assign(pads.begin() + rank, pads.end());
    y = {x[0], w[0]};
    for (int64_t i = 0; i < rank; ++i) {
      const int64_t extent = gaps[i]-- * (w[2 + i] - 1) + 1;
      y.push_back((x[2 + i] + begins[i] + ends[i] - extent) / strides[i] + 1);
    }
  }

  Dims x, w, y, strides, gaps, begins, ends;
  int64_t group;
  bool has_bias;
};

struct Data {
  std::vector<float> x, w, bias, y;
};

void run_onednn(const Conv& conv, Data& data, const dnnl::engine& cpu, dnnl::stream& stream) {
  using Tag = memory::format_tag;
  const auto any = [](const Dims& shape) {
    return memory::desc(shape, memory::data_type::f32, Tag::any);
  };
  const auto dense = [&](const Dims& shape, std::vector<float>& values) {
    return memory({shape, memory::data_type::f32, Dims()}, cpu, values.data());
  };
  const auto reordered = [&](memory from, const memory::desc& layout) {
    if (from.get_desc() == layout) return from;
    memory to(layout, cpu);
    dnnl::reorder(from, to).execute(stream, from, to);
    return to;
  };
  Dims w = conv.w;
  w[0] /= conv.group;
  if (conv.group > 1) w.insert(w.begin(), conv.group);
  const memory bias = dense({conv.w[0]}, data.bias);
#if DNNL_VERSION_MAJOR >= 3
  const auto describe = [&](const auto&... parameters) {
    return dnnl::convolution_forward::primitive_desc(cpu, parameters...);
  };
#else
  const auto describe = [&](const auto&... parameters) {
    return dnnl::convolution_forward::primitive_desc({parameters...}, cpu);
  };
#endif
  const auto chosen =
      describe(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct, any(conv.x),
               any(w), conv.has_bias ? bias.get_desc() : memory::desc(), any(conv.y), conv.strides,
               conv.gaps, conv.begins, conv.ends);
  memory y = dense(conv.y, data.y);
  memory result = y.get_desc() == chosen.dst_desc() ? y : memory(chosen.dst_desc(), cpu);
  std::unordered_map<int, memory> arguments{
      {DNNL_ARG_SRC, reordered(dense(conv.x, data.x), chosen.src_desc())},
      {DNNL_ARG_WEIGHTS, reordered(dense(w, data.w), chosen.weights_desc())},
      {DNNL_ARG_DST, result}};
  if (conv.has_bias) arguments.emplace(DNNL_ARG_BIAS, bias);
  dnnl::convolution_forward(chosen).execute(stream, arguments);
  if (result != y) dnnl::reorder(result, y).execute(stream, result, y);
  stream.wait();
}

// The sum over the taps of spatial axes `axis` on, at the output position `at`.
double window_sum(const Conv& conv, const Data& data, const Dims& at, size_t axis, int64_t x,
                  int64_t w) {
  double sum = 0;
  for (int64_t tap = 0; tap < conv.w[2 + axis]; ++tap) {
    const int64_t place =
        at[2 + axis] * conv.strides[axis] + tap * (conv.gaps[axis] + 1) - conv.begins[axis];
    if (place < 0 || place >= conv.x[2 + axis]) continue;
    const int64_t next_x = x * conv.x[2 + axis] + place;
    const int64_t next_w = w * conv.w[2 + axis] + tap;
    sum += axis + 1 == conv.strides.size() ? double{data.x[next_x]} * data.w[next_w]
                                           : window_sum(conv, data, at, axis + 1, next_x, next_w);
  }
  return sum;
}

bool agrees_with_loops(const Conv& conv, const Data& data) {
  Dims at(conv.y.size());
  for (const float actual : data.y) {
    double sum = conv.has_bias ? data.bias[at[1]] : 0;
    const int64_t first_channel = at[0] * conv.x[1] + at[1] / (conv.w[0] / conv.group) * conv.w[1];
    for (int64_t channel = 0; channel < conv.w[1]; ++channel)
      sum += window_sum(conv, data, at, 0, first_channel + channel, at[1] * conv.w[1] + channel);
    if (!(std::abs(actual - sum) < 1e-3)) return false;
    for (auto axis = std::ssize(at) - 1; axis >= 0 && ++at[axis] == conv.y[axis]; --axis)
      at[axis] = 0;
  }
  return true;
}

}  // namespace

int main() try {
  const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(cpu);
  std::minstd_rand random;
  const auto filled = [&](int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(random() % 2049) / 1024 - 1;
    return values;
  };
  int64_t cases = 0;
  int64_t wrong = 0;
  for (std::string line; std::getline(std::cin, line); ++cases) {
    const Conv conv(nlohmann::json::parse(line));
    Data data{filled(product(conv.x)), filled(product(conv.w)), filled(conv.w[0]),
              std::vector<float>(product(conv.y))};
    run_onednn(conv, data, cpu, stream);
    wrong += agrees_with_loops(conv, data) ? 0 : 1;
  }
  std::cout << cases << " cases, " << wrong << " wrong\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
