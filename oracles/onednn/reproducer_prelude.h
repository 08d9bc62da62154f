#pragma once

namespace opjury::onednn {

// The part that every reproducer starts with.
inline constexpr const char* kReproducerPrelude =
    R"source(//   c++ -std=c++17 reproduce.cpp -ldnnl -o reproduce && ./reproduce
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <oneapi/dnnl/dnnl.hpp>

using namespace dnnl;
using dims = memory::dims;
using type = memory::data_type;
const engine cpu(engine::kind::cpu, 0);
stream queue(cpu);

#if DNNL_VERSION_MAJOR >= 3
#define DESCRIBE(P, ...) P::primitive_desc(cpu, __VA_ARGS__)
#define CONCAT(dst, axis, srcs) concat::primitive_desc(cpu, dst, axis, srcs)
#define ELTWISE_DATA(desc) desc, desc
using pooling = pooling_forward;
#else
#define DESCRIBE(P, ...) P::primitive_desc(P::desc(__VA_ARGS__), cpu)
#define CONCAT(dst, axis, srcs) concat::primitive_desc(dst, axis, srcs, cpu)
#define ELTWISE_DATA(desc) desc
using pooling = pooling_v2_forward;
#endif

// A tensor that ends at an inaccessible page. `values` are in memory order, as bits if 16-bit floats.
template <class T>
memory tensor(const dims& shape, type dtype, const dims& strides, const std::vector<T>& values) {
  const size_t bytes = values.size() * sizeof(T), page = 65536, room = (bytes / page + 1) * page;
  char* base = static_cast<char*>(mmap(nullptr, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(base + room, page, PROT_NONE);
  std::copy(values.begin(), values.end(), reinterpret_cast<T*>(base + room - bytes));
  return memory({shape, dtype, strides}, cpu, base + room - bytes);
}

memory reordered(memory from, const memory::desc& layout) {
  if (from.get_desc() == layout) return from;
  memory to(layout, cpu);
  reorder(from, to).execute(queue, from, to);
  return to;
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
int check(const memory& dst, Widen widen, double largest, const std::vector<double>& expected,
          const std::vector<double>& bounds) {
  int wrong = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double actual = widen(static_cast<T*>(dst.get_data_handle())[i]);
    const bool may_overflow = std::isinf(actual) && std::copysign(1, actual) * expected[i] + bounds[i] > largest;
    if (bounds[i] < 0 || actual == expected[i] || std::abs(actual - expected[i]) <= bounds[i] ||
        may_overflow || (std::isnan(actual) && std::isnan(expected[i]))) {
      continue;
    }
    if (++wrong <= 10) std::printf("dst[%zu]: expected %.9g, got %.9g\n", i, expected[i], actual);
  }
  std::printf("%d of %zu elements wrong\n", wrong, expected.size());
  return wrong > 0;
}
)source";

}  // namespace opjury::onednn
