#include "ops/cpu/machine.h"

#include <omp.h>
#include <unistd.h>

#include <exception>

#include "ops/error.h"
#include "ops/text.h"

namespace opjury::ops {

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::Primitives& isa : cpu::available_primitives()) names.push_back(isa.name);
  return names;
}

std::vector<std::string> bf16_instruction_sets() {
  std::vector<std::string> names;
  for (const cpu::PairUnit& unit : cpu::available_pair_units()) names.push_back(unit.name);
  return names;
}

namespace cpu {
namespace {

// Several times what it costs to wake a thread and wait for it.
constexpr double kLeastCyclesPerThread = 20'000;

const PairUnit* find_pair_unit(const Context& context) {
  if (!context.flush_to_zero) return nullptr;
  for (const PairUnit& unit : available_pair_units()) {
    if (context.instruction_set.empty() ? !unit.is_model : context.instruction_set == unit.name)
      return &unit;
  }
  return nullptr;
}

const Primitives& find_primitives(const Context& context) {
  if (find_pair_unit(context) != nullptr) return available_primitives().front();
  const std::string& name = context.instruction_set;
  for (const Primitives& isa : available_primitives()) {
    if (name.empty() || name == isa.name) return isa;
  }
  if (name.starts_with("amx") || name.starts_with("avx512_bf16")) {
    throw InvalidCall(
        "an instruction set for bf16 needs flush_to_zero, and a CPU that has it",
        "got '" + name + "'; the choices here are " + join(bf16_instruction_sets(), ", "));
  }
  throw InvalidCall("the instruction set is available",
                    "got '" + name + "'; this CPU has " + join(instruction_sets(), ", "));
}

int64_t cache_bytes([[maybe_unused]] int level, int64_t typical) {
#ifdef _SC_LEVEL2_CACHE_SIZE
  const int64_t reported = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
  if (reported > 0) return std::clamp(reported, typical / 4, typical * 4);
#endif
  return typical;
}

}  // namespace

Machine::Machine(const Context& context)
    : isa_(&find_primitives(context)),
      threads_(context.threads > 0 ? context.threads : omp_get_max_threads()),
      splits_finely_(context.split_finely) {}

Machine::Machine(const Context& context, const Call& call) : Machine(context) {
  if (const PairUnit* unit = takes_pairs(call) ? find_pair_unit(context) : nullptr) {
    isa_ = &unit->isa;
    pair_kernel_ = &unit->kernel;
  }
}

bool takes_pairs(const Call& call) {
  return (call.op == "conv" || call.op == "conv_transpose" || call.op == "gemm") &&
         call.inputs[0].dtype == DType::bf16;
}

int64_t Machine::l1_bytes() {
  static const int64_t bytes = cache_bytes(1, 32 << 10);
  return bytes;
}

int64_t Machine::l2_bytes() {
  static const int64_t bytes = cache_bytes(2, 512 << 10);
  return bytes;
}

int Machine::threads_for(double cycles) const {
  if (splits_finely_) return threads_;
  return static_cast<int>(std::clamp<double>(cycles / kLeastCyclesPerThread, 1, threads_));
}

int64_t Machine::block_size(int64_t total, int64_t preferred) const {
  return std::max<int64_t>(1, std::min(preferred, splits_finely_ ? divide_up(total, 3) : total));
}

void parallel_for(int threads, int64_t count, const std::function<void(Range)>& work) {
  const int shares = static_cast<int>(std::min<int64_t>(threads, count));
  if (shares <= 1) return work({0, count});
  std::vector<std::exception_ptr> errors(shares);
#pragma omp parallel for num_threads(shares) schedule(static)
  for (int share = 0; share < shares; ++share) {
    try {
      work(share_of(count, share, shares));
    } catch (...) {
      errors[share] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace cpu
}  // namespace opjury::ops
