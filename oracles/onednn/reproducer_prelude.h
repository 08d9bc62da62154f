#pragma once

namespace opjury::onednn {

// The part that every reproducer starts with.
inline constexpr const char* kReproducerPrelude =
    R"source(//   c++ -std=c++17 reproduce.cpp -ldnnl -o reproduce && ./reproduce
#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>

using namespace dnnl;
using dims = memory::dims;
using type = memory::data_type;
engine cpu;
primitive_attr attributes;

bool has_failed;

#if DNNL_VERSION_MAJOR >= 3
#define DESCRIBE(P, ...) P::primitive_desc pd(cpu, __VA_ARGS__, attributes)
#define DESCRIBE_HINT(name, P, ...) auto hint = prefer(name, [&] { return P::primitive_desc(cpu, __VA_ARGS__, attributes); })
#define DESCRIBE_BACKWARD(P, ...) P::primitive_desc pd(cpu, __VA_ARGS__, hint, attributes)
#define DESCRIBE_CONCAT(dst, axis, srcs) concat::primitive_desc pd(cpu, dst, axis, srcs, attributes)
#define BOTH_SIDES(src, dst) src, dst
using pooling = pooling_forward;
using pooling_gradient = pooling_backward;
using softmax = softmax_forward;
using softmax_gradient = softmax_backward;
#else
#define DESCRIBE(P, ...) P::desc operation(__VA_ARGS__); P::primitive_desc pd(operation, attributes, cpu)
#define DESCRIBE_HINT(name, P, ...) P::desc forward(__VA_ARGS__); auto hint = prefer(name, [&] { return P::primitive_desc(forward, attributes, cpu); })
#define DESCRIBE_BACKWARD(P, ...) P::desc operation(__VA_ARGS__); P::primitive_desc pd(operation, attributes, cpu, hint)
#define DESCRIBE_CONCAT(dst, axis, srcs) concat::primitive_desc pd(dst, axis, srcs, cpu, attributes)
#define BOTH_SIDES(src, dst) src
using pooling = pooling_v2_forward;
using pooling_gradient = pooling_v2_backward;
using softmax = softmax_v2_forward;
using softmax_gradient = softmax_v2_backward;
#endif

// Every buffer lies `guard_offset` elements from an inaccessible page, among NaNs.
bool guard_at_start;
size_t guard_offset, element_bytes;

struct Operand {
  memory data;
  memory::desc layout;  // that the primitive is asked to take it in
  std::vector<size_t> places;  // of the elements, in row-major order
  char* room;
  std::vector<char> before;  // all of the room, as it was before the call
  size_t written_bytes = 0;  // of each element, if oneDNN is to write it
};
std::map<int, Operand> operands;

void start(int threads, bool guard_start, size_t offset) {
  mallopt(M_PERTURB, 128);  // so that uninitialised memory shows
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  if (void* set_threads = dlsym(RTLD_DEFAULT, "omp_set_num_threads")) reinterpret_cast<void (*)(int)>(set_threads)(threads);
  guard_at_start = guard_start;
  guard_offset = offset;
  cpu = engine(engine::kind::cpu, 0);
}

Operand allocate(const memory::desc& layout, size_t bytes) {
  const size_t guard = 1 << 20, page = 65536, gap = guard_offset * element_bytes, size = ((bytes + gap) / page + 2) * page;
  char* room = static_cast<char*>(mmap(nullptr, size + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) + guard;
  mprotect(room, size, PROT_READ | PROT_WRITE);
  std::fill_n(reinterpret_cast<uint16_t*>(room), size / 2, 0x7FA5);
  return {memory(layout, cpu, guard_at_start ? room + gap : room + size - bytes - gap), layout, {}, room, std::vector<char>(size)};
}

// `values` are in row-major order, as bits if they are 16-bit floats. What oneDNN writes has none.
template <class T>
memory::desc operand(int argument, const dims& shape, type dtype, const dims& strides, const std::vector<T>& values = {}) {
  std::vector<size_t> places{0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<size_t> longer;
    for (size_t place : places) for (int64_t i = 0; i < shape[axis]; ++i) longer.push_back(place + i * strides[axis]);
    places = longer;
  }
  element_bytes = sizeof(T);
  Operand& made = operands[argument] = allocate({shape, dtype, strides}, places.empty() ? 0 : (places.back() + 1) * sizeof(T));
  for (size_t i = 0; i < values.size(); ++i) static_cast<T*>(made.data.get_data_handle())[places[i]] = values[i];
  made.places = places;
  if (values.empty()) made.written_bytes = sizeof(T);
  std::copy_n(made.room, made.before.size(), made.before.begin());
  return made.data.get_desc();
}

// Makes an operand the scales or the zero points of another.
void quantise(int argument, int mask) {
  const memory& list = operands[argument].data;
#if DNNL_VERSION_MAJOR >= 3
  if (list.get_desc().get_data_type() == type::f32) return attributes.set_scales_mask(argument ^ DNNL_ARG_ATTR_SCALES, mask);
  attributes.set_zero_points_mask(argument ^ DNNL_ARG_ATTR_ZERO_POINTS, mask);
#else
  const float* scales = static_cast<float*>(list.get_data_handle());
  if (list.get_desc().data_type() == type::f32) return attributes.set_output_scales(mask, {scales, scales + operands[argument].places.size()});
  attributes.set_zero_points(argument ^ DNNL_ARG_ATTR_ZERO_POINTS, mask, {DNNL_RUNTIME_S32_VAL});
#endif
}

// The forward implementation of this name, or else the first.
template <class Describe>
auto prefer(const std::string& implementation, Describe describe) {
  auto pd = describe();
  while (!implementation.empty() && implementation != pd.impl_info_str()) {
    if (!pd.next_impl()) return describe();
  }
  return pd;
}

void seek(primitive_desc& pd, const std::string& implementation, int namesakes) {
  while (implementation != pd.impl_info_str() || namesakes-- > 0) {
    if (pd.next_impl()) continue;
    std::printf("%s is not offered for this call here\n", implementation.c_str());
    std::exit(0);
  }
}

// Reorders an operand to and from the layout that the primitive has for it.
void run(const primitive_desc_base& pd, const primitive_desc_base* forward = nullptr) {
  std::printf("%s\n", pd.impl_info_str());
  stream queue(cpu);
  std::unordered_map<int, memory> arguments;
  for (auto& [argument, given] : operands) {
    const bool is_open = given.layout.get_size() == 0;  // format_tag::any
    const memory::desc layout = is_open ? pd.query_md(query::exec_arg_md, argument) : given.layout;
    const bool is_same = layout == given.data.get_desc() || given.places.empty();
    memory& used = arguments[argument] = is_same ? given.data : allocate(layout, layout.get_size()).data;
    if (!is_same && !given.written_bytes) reorder(given.data, used).execute(queue, given.data, used);
  }
  if (forward && !forward->workspace_desc().is_zero()) arguments[DNNL_ARG_WORKSPACE] = allocate(forward->workspace_desc(), forward->workspace_desc().get_size()).data;
  for (const primitive_desc_base* next : {forward, &pd}) {
    if (!next) continue;
    if (const size_t bytes = next->scratchpad_desc().get_size()) arguments[DNNL_ARG_SCRATCHPAD] = allocate(next->scratchpad_desc(), bytes).data;
    primitive(next->get()).execute(queue, arguments);
    arguments.erase(DNNL_ARG_SCRATCHPAD);
  }
  for (auto& [argument, given] : operands) {
    memory& used = arguments[argument];
    if (given.written_bytes && used != given.data) reorder(used, given.data).execute(queue, used, given.data);
  }
  queue.wait();
}

double from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31, mantissa = bits & 1023;
  const double size = exponent == 31 ? (mantissa ? NAN : INFINITY)
                                     : std::ldexp(mantissa + (exponent ? 1024 : 0), std::max(exponent, 1) - 25);
  return bits >> 15 ? -size : size;
}

double from_bfloat(uint16_t bits) {
  const uint32_t word = uint32_t{bits} << 16;
  float value;
  std::memcpy(&value, &word, sizeof value);
  return value;
}

// A negative bound marks an element that has no single right value.
template <class T, class Widen>
void check(int argument, const char* name, Widen widen, double largest, const std::vector<double>& expected, const std::vector<double>& bounds) {
  const Operand& result = operands[argument];
  int wrong = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double actual = widen(static_cast<T*>(result.data.get_data_handle())[result.places[i]]);
    const bool may_overflow = std::isinf(actual) && std::copysign(1, actual) * expected[i] + bounds[i] > largest;
    if (bounds[i] < 0 || actual == expected[i] || std::abs(actual - expected[i]) <= bounds[i] ||
        may_overflow || (std::isnan(actual) && std::isnan(expected[i]))) {
      continue;
    }
    if (++wrong <= 10) std::printf("%s[%zu]: expected %.9g, got %.9g\n", name, i, expected[i], actual);
  }
  std::printf("%s: %d of %zu elements wrong\n", name, wrong, expected.size());
  has_failed |= wrong > 0;
}

void check_surroundings() {
  int strays = 0;
  for (auto& [argument, given] : operands) {
    for (size_t i = 0; given.written_bytes && i < given.places.size(); ++i) {
      const char* element = static_cast<char*>(given.data.get_data_handle()) + given.places[i] * given.written_bytes;
      std::memcpy(&given.before[element - given.room], element, given.written_bytes);
    }
    for (size_t i = 0; i < given.before.size(); ++i) strays += given.room[i] != given.before[i];
  }
  if (strays > 0) std::printf("%d bytes changed that are no element of an output\n", strays);
  has_failed |= strays > 0;
  operands.clear();
}
)source";

}  // namespace opjury::onednn
