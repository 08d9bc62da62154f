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

#if DNNL_VERSION_MAJOR >= 3
#define DESCRIBE(P, ...) P::primitive_desc pd(cpu, __VA_ARGS__, attributes)
#define DESCRIBE_CONCAT(dst, axis, srcs) concat::primitive_desc pd(cpu, dst, axis, srcs, attributes)
#define ELTWISE_DATA(src, dst) src, dst
using pooling = pooling_forward;
#else
#define DESCRIBE(P, ...) P::desc operation(__VA_ARGS__); P::primitive_desc pd(operation, attributes, cpu)
#define DESCRIBE_CONCAT(dst, axis, srcs) concat::primitive_desc pd(dst, axis, srcs, cpu, attributes)
#define ELTWISE_DATA(src, dst) src
using pooling = pooling_v2_forward;
#endif

// Every buffer lies `guard_offset` elements from an inaccessible page, among NaNs.
bool guard_at_start;
size_t guard_offset, element_bytes;

struct Operand {
  memory data;
  std::vector<size_t> places;  // of the elements, in row-major order
  char* room;
  std::vector<char> before;  // all of the room, as it was before the call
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
  return {memory(layout, cpu, guard_at_start ? room + gap : room + size - bytes - gap), {}, room, std::vector<char>(size)};
}

// `values` are in row-major order, as bits if they are 16-bit floats.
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
  std::copy_n(made.room, made.before.size(), made.before.begin());
  return made.data.get_desc();
}

void seek(primitive_desc& pd, const std::string& implementation, int namesakes) {
  while (implementation != pd.impl_info_str() || namesakes-- > 0) {
    if (pd.next_impl()) continue;
    std::printf("%s is not offered for this call here\n", implementation.c_str());
    std::exit(0);
  }
}

// Reorders an operand to and from the layout that the primitive has for it.
void run(const primitive_desc_base& pd) {
  std::printf("%s\n", pd.impl_info_str());
  stream queue(cpu);
  std::unordered_map<int, memory> arguments;
  if (const size_t bytes = pd.scratchpad_desc().get_size()) arguments[DNNL_ARG_SCRATCHPAD] = allocate(pd.scratchpad_desc(), bytes).data;
  for (auto& [argument, given] : operands) {
    const memory::desc layout = pd.query_md(query::exec_arg_md, argument);
    const bool is_same = layout == given.data.get_desc() || given.places.empty();
    memory& used = arguments[argument] = is_same ? given.data : allocate(layout, layout.get_size()).data;
    if (!is_same && argument != DNNL_ARG_DST) reorder(given.data, used).execute(queue, given.data, used);
  }
  primitive(pd.get()).execute(queue, arguments);
  memory &result = arguments[DNNL_ARG_DST], &dst = operands[DNNL_ARG_DST].data;
  if (result != dst) reorder(result, dst).execute(queue, result, dst);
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
int check(Widen widen, double largest, const std::vector<double>& expected, const std::vector<double>& bounds) {
  Operand& dst = operands[DNNL_ARG_DST];
  int wrong = 0, strays = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const T* element = static_cast<T*>(dst.data.get_data_handle()) + dst.places[i];
    std::memcpy(&dst.before[reinterpret_cast<const char*>(element) - dst.room], element, sizeof(T));
    const double actual = widen(*element);
    const bool may_overflow = std::isinf(actual) && std::copysign(1, actual) * expected[i] + bounds[i] > largest;
    if (bounds[i] < 0 || actual == expected[i] || std::abs(actual - expected[i]) <= bounds[i] ||
        may_overflow || (std::isnan(actual) && std::isnan(expected[i]))) {
      continue;
    }
    if (++wrong <= 10) std::printf("dst[%zu]: expected %.9g, got %.9g\n", i, expected[i], actual);
  }
  std::printf("%d of %zu elements wrong\n", wrong, expected.size());
  for (auto& [argument, given] : operands) {
    for (size_t i = 0; i < given.before.size(); ++i) strays += given.room[i] != given.before[i];
  }
  if (strays > 0) std::printf("%d bytes changed that are no element of dst\n", strays);
  return wrong + strays > 0;
}
)source";

}  // namespace opjury::onednn
