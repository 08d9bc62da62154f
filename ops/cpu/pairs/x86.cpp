// The instructions of AVX-512 BF16 and AMX, and whether this CPU has them.

#include "ops/cpu/pairs/unit.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <hwy/base.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

HWY_PUSH_ATTRIBUTES("avx512f,avx512bw,avx512vl,avx512dq,avx512bf16")

namespace opjury::ops::cpu::x86 {

using Sums = __m512;
using Pairs = __m512bh;

inline Sums load_sums(const float* from) { return _mm512_loadu_ps(from); }
inline Sums load_sums(const float* from, uint16_t mask) {
  return _mm512_maskz_loadu_ps(mask, from);
}
inline void store_sums(Sums sums, float* to) { _mm512_storeu_ps(to, sums); }
inline Sums add(Sums a, Sums b) { return _mm512_add_ps(a, b); }

inline Pairs load_pairs(const BFloat16* from) {
  return reinterpret_cast<Pairs>(_mm512_loadu_si512(from));
}

inline Pairs splat_pair(const BFloat16* from) {
  int32_t pair = 0;
  std::memcpy(&pair, from, sizeof pair);
  return reinterpret_cast<Pairs>(_mm512_set1_epi32(pair));
}

inline Sums add_pairs(Sums sums, Pairs a, Pairs b) { return _mm512_dpbf16_ps(sums, a, b); }

inline void store_rounded(Sums sums, BFloat16* to, uint16_t mask) {
  _mm256_mask_storeu_epi16(to, mask, reinterpret_cast<__m256i>(_mm512_cvtneps_pbh(sums)));
}

inline void store_rounded(Sums low, Sums high, BFloat16* to, uint32_t mask) {
  _mm512_mask_storeu_epi16(to, mask, reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(high, low)));
}

// GCC 12's intrinsics for tiles do not tell the optimiser which memory they touch.
class Tiles {
 public:
  explicit Tiles(int64_t depth) {
    const auto bytes = static_cast<uint16_t>(2 * depth);
    const auto pairs = static_cast<uint8_t>(depth / 2);
    const struct alignas(kCacheLineBytes) {
      uint8_t palette[16];
      uint16_t row_bytes[16];
      uint8_t rows[16];
    } shapes{{1}, {64, 64, 64, 64, bytes, bytes, 64, 64}, {16, 16, 16, 16, 16, 16, pairs, pairs}};
    asm volatile("ldtilecfg %0" ::"m"(shapes));
  }
  Tiles(const Tiles&) = delete;
  Tiles& operator=(const Tiles&) = delete;
  // Else each switch of threads would save them.
  ~Tiles() { asm volatile("tilerelease"); }

  template <int kTile>
  void clear() {
    asm volatile("tilezero %%tmm%c0" ::"i"(kTile));
  }
  template <int kTile, class T>
  void load(const T* from, int64_t pitch) {
    asm volatile("tileloadd (%1,%2,%c3), %%tmm%c0" ::"i"(kTile), "r"(from), "r"(pitch),
                 "i"(sizeof(T))
                 : "memory");
  }
  template <int kTile>
  void store(float* to, int64_t pitch) {
    asm volatile("tilestored %%tmm%c0, (%1,%2,4)" ::"i"(kTile), "r"(to), "r"(pitch) : "memory");
  }
  template <int kSums, int kLeft, int kPanel>
  void add_products() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kLeft), "i"(kPanel));
  }
};

#define OPJURY_UNROLL_PAIRS _Pragma("GCC unroll 8")
#include "ops/cpu/pairs/kernels-inl.h"
#undef OPJURY_UNROLL_PAIRS

}  // namespace opjury::ops::cpu::x86

HWY_POP_ATTRIBUTES

namespace opjury::ops::cpu {
namespace {

struct CpuidLeaf {
  explicit CpuidLeaf(unsigned subleaf) { __get_cpuid_count(7, subleaf, &eax, &ebx, &ecx, &edx); }
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

bool may_use_amx() {
  constexpr unsigned kBf16AndTiles = 1U << 22 | 1U << 24;
  // ARCH_REQ_XCOMP_PERM and XFEATURE_XTILEDATA, which older headers lack.
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return (CpuidLeaf(0).edx & kBf16AndTiles) == kBf16AndTiles &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

}  // namespace

std::vector<PairUnit> hardware_pair_units() {
  Primitives isa = available_primitives().front();
  if (isa.name != "avx512" || (CpuidLeaf(1).eax & bit_AVX512BF16) == 0) return {};
  isa.convert[DType::f32][DType::bf16] = x86::round_rows;
  std::vector<PairUnit> units;
  if (may_use_amx()) units.push_back({"amx", x86::kTileKernel, false, isa});
  units.push_back({"avx512_bf16", x86::kVectorKernel, false, isa});
  return units;
}

}  // namespace opjury::ops::cpu

#else

std::vector<opjury::ops::cpu::PairUnit> opjury::ops::cpu::hardware_pair_units() { return {}; }

#endif  // __x86_64__
