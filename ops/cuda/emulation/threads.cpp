#include "ops/cuda/emulation/threads.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <vector>

#include "ops/cuda/device/walk.h"

namespace opjury::ops::cuda::emulation {
namespace {

constexpr int kMostThreads = 1024;
// The least that any device from sm_80 on gives a block.
constexpr size_t kMostSharedBytes = 99 << 10;
constexpr size_t kStackBytes = 256 << 10;
constexpr size_t kGuardBytes = 64 << 10;
constexpr int kNan = 0xFF;

// `bytes` between two guard zones.
std::byte* map_guarded(size_t bytes) {
  void* const whole =
      mmap(nullptr, bytes + 2 * kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::byte* const inside = static_cast<std::byte*>(whole) + kGuardBytes;
  if (whole == MAP_FAILED || mprotect(inside, bytes, PROT_READ | PROT_WRITE) != 0)
    fail("no memory for a thread");
  return inside;
}

struct Copy {
  void* to;
  const void* from;
  int bytes;
  int group;
};

enum class State : uint8_t { ready, at_barrier, at_shuffle, done };

struct Fiber {
  std::jmp_buf place;
  State state = State::done;
  // What it brings to a barrier or a shuffle, and then what it takes away.
  uint64_t value = 0;
  int line_or_distance = 0;
  std::vector<Copy> copies;
  int closed_groups = 0;
};

// The fibers outlive each launch, since starting one costs system calls and a switch does not.
struct Processor {
  std::deque<Fiber> fibers;
  Fiber* current = nullptr;
  std::jmp_buf scheduler;
  const std::function<void()>* kernel = nullptr;
  size_t shared_size = 0;
  std::byte* shared = nullptr;
};
Processor processor;

void pause_as(State state) {
  processor.current->state = state;
  if (_setjmp(processor.current->place) == 0) _longjmp(processor.scheduler, 1);
}

void resume(Fiber& fiber) {
  processor.current = &fiber;
  if (_setjmp(processor.scheduler) == 0) _longjmp(fiber.place, 1);
}

[[noreturn]] void run_kernels_for_ever() {
  for (;;) {
    pause_as(State::done);
    (*processor.kernel)();
    if (!processor.current->copies.empty()) fail("a thread ended without waiting for its copies");
  }
}

void add_fiber() {
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {.ss_sp = map_guarded(kStackBytes), .ss_size = kStackBytes};
  makecontext(&context, run_kernels_for_ever, 0);
  processor.current = &processor.fibers.emplace_back();
  if (_setjmp(processor.scheduler) == 0) setcontext(&context);
}

int count_in(State state, int first, int count) {
  const auto begin = processor.fibers.begin() + first;
  return static_cast<int>(std::ranges::count(begin, begin + count, state, &Fiber::state));
}

// To the block's next barrier, or to its end.
void run_warp(int first) {
  for (;;) {
    for (int i = 0; i < kWarp; ++i) {
      thread_index.x = first + (runs_backwards ? kWarp - 1 - i : i);
      Fiber& fiber = processor.fibers[thread_index.x];
      if (fiber.state == State::ready) resume(fiber);
    }
    const int shuffling = count_in(State::at_shuffle, first, kWarp);
    if (shuffling == 0) return;
    if (shuffling != kWarp) fail("only some lanes of a warp reached a shuffle");
    for (int lane = 0; lane < kWarp; ++lane) {
      Fiber& fiber = processor.fibers[first + lane];
      const int source = lane + fiber.line_or_distance;
      if (source < kWarp) fiber.value = processor.fibers[first + source].value;
      fiber.state = State::ready;
    }
  }
}

void run_block(int threads) {
  const auto block = processor.fibers.begin();
  std::memset(processor.shared, kNan, processor.shared_size);
  for (uint64_t vote = 0;;) {
    std::for_each_n(block, threads, [&](Fiber& fiber) {
      fiber.state = State::ready;
      fiber.value = vote;
    });
    for (int first = 0; first < threads; first += kWarp)
      run_warp(runs_backwards ? threads - kWarp - first : first);
    if (count_in(State::done, 0, threads) == threads) return;
    vote = 0;
    std::for_each_n(block, threads, [&](const Fiber& fiber) {
      if (fiber.state != State::at_barrier || fiber.line_or_distance != block->line_or_distance)
        fail("only some threads of a block reached a barrier");
      vote |= fiber.value;
    });
  }
}

}  // namespace

void fail(const char* reason) {
  std::fprintf(stderr, "emulation: %s\n", reason);
  std::abort();
}

void run_grid(const Grid& grid, const std::function<void()>& kernel) {
  if (grid.blocks < 1 || grid.blocks > INT32_MAX) fail("a grid has 1 to 2^31 - 1 blocks");
  if (grid.threads < 1 || grid.threads > kMostThreads || grid.threads % kWarp != 0)
    fail("a block has 1 to 32 whole warps");
  if (static_cast<size_t>(grid.shared_bytes) > kMostSharedBytes)
    fail("a block has at most 99 KB of shared memory");
  while (std::ssize(processor.fibers) < grid.threads) add_fiber();

  // Shared memory ends at a guard zone, to within its alignment.
  constexpr size_t kMapped = 128 << 10;
  constexpr int64_t kAlignment = 128;
  static std::byte* const shared_end = map_guarded(kMapped) + kMapped;
  processor.shared_size = grid.shared_bytes;
  processor.shared = shared_end - parts_of(grid.shared_bytes, kAlignment) * kAlignment;
  processor.kernel = &kernel;
  grid_size.x = grid.blocks;
  block_size.x = grid.threads;
  for (int64_t i = 0; i < grid.blocks; ++i) {
    block_index.x = runs_backwards ? grid.blocks - 1 - i : i;
    run_block(grid.threads);
  }
}

void* shared_bytes(size_t bytes) {
  if (bytes > processor.shared_size) fail("a kernel uses more shared memory than its launch has");
  return processor.shared;
}

bool meet_block(bool vote, int line) {
  processor.current->value = vote ? 1 : 0;
  processor.current->line_or_distance = line;
  pause_as(State::at_barrier);
  return processor.current->value != 0;
}

uint64_t shuffle_down(uint64_t value, int distance) {
  processor.current->value = value;
  processor.current->line_or_distance = distance;
  pause_as(State::at_shuffle);
  return processor.current->value;
}

void start_copy(void* to, const void* from, int bytes) {
  const auto* target = static_cast<const std::byte*>(to);
  if (target < processor.shared || target + bytes > processor.shared + processor.shared_size)
    fail("an asynchronous copy writes outside shared memory");
  std::memset(to, kNan, bytes);
  processor.current->copies.push_back({to, from, bytes, processor.current->closed_groups});
}

void close_copy_group() { ++processor.current->closed_groups; }

void finish_copy_groups(int pending) {
  constexpr std::array<std::byte, kVectorBytes> kZeros{};
  Fiber& fiber = *processor.current;
  std::erase_if(fiber.copies, [&](const Copy& copy) {
    if (copy.group >= fiber.closed_groups - pending) return false;
    std::memcpy(copy.to, copy.from != nullptr ? copy.from : kZeros.data(), copy.bytes);
    return true;
  });
  if (fiber.copies.empty()) fiber.closed_groups = 0;
}

}  // namespace opjury::ops::cuda::emulation
