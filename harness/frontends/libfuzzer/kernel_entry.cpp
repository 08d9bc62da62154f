#include "harness/frontends/libfuzzer/kernel_entry.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <list>

#include "harness/frontends/libfuzzer/fenced.h"
#include "harness/frontends/libfuzzer/inputs.h"
#include "harness/judge/judge.h"
#include "harness/sources/files/case_json.h"
#include "reports/terminal.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

// The linker's bounds for libFuzzer's counters, where this is linked together with counted code.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("hidden")]] uint8_t __start___sancov_cntrs[];
extern "C" [[gnu::weak, gnu::visibility("hidden")]] uint8_t __stop___sancov_cntrs[];
// NOLINTEND(bugprone-reserved-identifier)

namespace opjury::harness {
namespace {

// A mutation rarely leaves its operator, so some cases are drawn from scratch.
constexpr uint32_t kOneFreshIn = 8;
constexpr size_t kRoomToGrow = 16;

[[noreturn]] void crash_on(const Failure& failure, const Case& test, const std::string& target) {
  fmt::print(stderr, "opjury: {} in {} on {}{}\n  case     {}\n",
             reports::kKindNames.at(static_cast<size_t>(failure.kind)), test.op, target,
             failure.variant.is_named() ? " (" + failure.variant.name() + ")" : "",
             case_line(test));
  if (failure.mismatch)
    fmt::print(stderr, "  first    {}\n", reports::mismatch_text(*failure.mismatch));
  fmt::print(stderr, "  why      {}\n{}\n", failure.message, case_text(test));
  std::abort();
}

class KernelFuzzer {
 public:
  KernelFuzzer() : targets_(fuzzed_targets()), generator_(targets_.front().target->info().scope) {
    for (const FuzzedTarget& entry : targets_) connections_.emplace_back(*entry.target);
  }

  void judge_input(std::string_view input) {
    if (input.size() <= 1) {
      // Without a corpus libFuzzer starts from a blank, and stops if that reaches no fuzzed code.
      fuzzed_targets().front().target->info();
      return;
    }
    std::optional<Problem> problem;
    try {
      problem.emplace(case_in(input));
    } catch (const BadInput& error) {
      fmt::print(stderr, "opjury: input skipped: {}\n", error.what());
      return;
    }
    // Reading the case is no coverage of a target.
    std::fill(+__start___sancov_cntrs, +__stop___sancov_cntrs, 0);
    auto target = targets_.begin();
    for (FencedConnection& connection : connections_) {
      const Verdict verdict = judge(connection, *problem);
      if (verdict.failure) crash_on(*verdict.failure, problem->test, target->name);
      ++target;
    }
  }

  std::optional<std::string> mutated(std::string_view input, uint32_t seed) const {
    std::vector<uint8_t> bytes;
    if (seed % kOneFreshIn != 0) bytes = bytes_behind(input);
    if (const size_t size = bytes.size(); size > 0) {
      bytes.resize(size + kRoomToGrow);
      bytes.resize(LLVMFuzzerMutate(bytes.data(), size, bytes.size()));
    }
    return draw_input(generator_, std::move(bytes), seed);
  }

 private:
  std::vector<FuzzedTarget> targets_;
  Generator generator_;
  std::list<FencedConnection> connections_;
};

KernelFuzzer& kernel_fuzzer() {
  static KernelFuzzer fuzzer;
  return fuzzer;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  try {
    kernel_fuzzer();
  } catch (const BadInput& error) {
    fmt::print(stderr, "opjury: the target cannot start: {}\n", error.what());
    std::exit(2);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kernel_fuzzer().judge_input({reinterpret_cast<const char*>(data), size});
  return 0;
}

// libFuzzer takes a size of 0 for a failed attempt, and makes another.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned int seed) {
  const std::optional<std::string> input =
      kernel_fuzzer().mutated({reinterpret_cast<const char*>(data), size}, seed);
  if (!input || input->size() > max_size) return 0;
  std::ranges::copy(*input, data);
  return input->size();
}

}  // namespace opjury::harness
