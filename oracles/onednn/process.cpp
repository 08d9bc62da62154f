// What holds for the whole process.

#include <fmt/core.h>
#include <omp.h>

#include <algorithm>

#include "oracles/onednn/cost.h"
#include "oracles/onednn/library.h"
#include "oracles/onednn/onednn.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace opjury::onednn {
namespace {

struct Cap {
  std::string_view name;
  dnnl::cpu_isa isa;
  bool is_present;
};

// The CPU is asked, and not oneDNN, which takes no cap once it has answered.
std::vector<Cap> known_caps() {
#ifdef __x86_64__
  struct Leaf {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  } features[2];
  for (unsigned i = 0; i < 2; ++i)
    __get_cpuid_count(7, i, &features[i].eax, &features[i].ebx, &features[i].ecx, &features[i].edx);
  using Isa = dnnl::cpu_isa;
  return {
#if DNNL_VERSION_MAJOR >= 3
    {"avx512_core_fp16", Isa::avx512_core_fp16, (features[0].edx & bit_AVX512FP16) != 0},
#endif
        {"avx512_core_bf16", Isa::avx512_core_bf16, (features[1].eax & bit_AVX512BF16) != 0},
        {"avx512_core_vnni", Isa::avx512_core_vnni, (features[0].ecx & bit_AVX512VNNI) != 0},
        {"avx512_core", Isa::avx512_core, (features[0].ebx & bit_AVX512BW) != 0},
        {"avx2", Isa::avx2, (features[0].ebx & bit_AVX2) != 0},
        {"avx2_vnni", Isa::avx2_vnni, (features[1].eax & bit_AVXVNNI) != 0},
        {"avx", Isa::avx, static_cast<bool>(__builtin_cpu_supports("avx"))},
        {"sse41", Isa::sse41, static_cast<bool>(__builtin_cpu_supports("sse4.1"))},
  };
#else
  return {};
#endif
}

}  // namespace

std::string version() {
  const dnnl::version_t* found = dnnl::version();
  return fmt::format("{}.{}.{}", found->major, found->minor, found->patch);
}

std::vector<std::string> isa_caps() {
  std::vector<std::string> names;
  for (const Cap& cap : known_caps()) {
    if (cap.is_present) names.emplace_back(cap.name);
  }
  return names;
}

void cap_isa(std::string_view cap) {
  const std::vector<Cap> caps = known_caps();
  const auto found = std::ranges::find(caps, cap, &Cap::name);
  if (found == caps.end() || dnnl::set_max_cpu_isa(found->isa) != dnnl::status::success)
    throw Unsupported(fmt::format("this oneDNN cannot be capped to {}", cap));
}

bool saturates(std::string_view implementation) {
  if (is_reference_code(implementation)) return false;
  const auto has = [present = static_cast<unsigned>(dnnl::get_effective_cpu_isa())](
                       dnnl::cpu_isa isa) { return (static_cast<unsigned>(isa) & ~present) == 0; };
  const auto is_for = [&](std::string_view isa) { return implementation.ends_with(isa); };
  return !(has(dnnl::cpu_isa::avx512_core_vnni) || has(dnnl::cpu_isa::avx2_vnni)) ||
         is_for("sse41") || is_for("avx2") || is_for("avx512_core");
}

void disable_primitive_cache() { dnnl::set_primitive_cache_capacity(0); }

void set_threads(int threads) { omp_set_num_threads(threads); }

}  // namespace opjury::onednn
