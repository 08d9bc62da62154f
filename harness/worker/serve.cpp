#include "harness/worker/serve.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <fstream>
#include <map>

#include "harness/worker/arena.h"
#include "harness/worker/messages.h"

namespace opjury::harness {
namespace {

using Clock = std::chrono::steady_clock;

// A signal handler has no other way to reach it.
const Arena* arena_for_faults = nullptr;

void say_which_guard_page(int signal, siginfo_t* fault, void*) {
  bool is_past_end = false;
  const int64_t slot = arena_for_faults->guarded_slot(fault->si_addr, is_past_end);
  if (slot >= 0) {
    const bool is_input = slot < Arena::kInputSlots;
    const int64_t number = is_input ? slot : slot - Arena::kInputSlots;
    const char digits[] = {static_cast<char>('0' + number / 10),
                           static_cast<char>('0' + number % 10), '\n'};
    for (std::string_view part : {std::string_view(is_past_end ? "it went past the end of "
                                                               : "it went before the start of "),
                                  std::string_view(is_input ? "input " : "output "),
                                  std::string_view(digits, 3).substr(number < 10 ? 1 : 0)}) {
      if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
    }
  }
  raise(signal);
}

void prepare_to_be_expendable(const Arena& arena) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int fd : {kWorkerSocket, kWorkerArena}) fcntl(fd, F_SETFD, FD_CLOEXEC);
  // A campaign can crash a worker thousands of times.
  const rlimit no_core_dumps{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_dumps);
  std::ofstream("/proc/self/oom_score_adj") << 1000;

  // A sanitizer has a better report to give.
  struct sigaction action {};
  sigaction(SIGSEGV, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  arena_for_faults = &arena;
  action.sa_sigaction = say_which_guard_page;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
}

// One call's tensors in the arena, and the target's work on them.
class Job {
 public:
  Job(Request request, const Arena& arena) : request_(std::move(request)), arena_(arena) {
    const std::vector<TensorSpec>& specs = request_.call.inputs;
    const std::vector<Region> regions = arena.input_regions(specs, request_.execution);
    for (size_t i = 0; i < specs.size(); ++i) inputs_.push_back(tensor_in(regions[i], specs[i]));
    for (const TensorSpec& spec : request_.out) {
      outputs_.push_back(tensor_in(*next_slot(spec.dtype, span_bytes(spec)), spec));
    }
    invocation_.emplace(Invocation{request_.call, inputs_, request_.execution, allocator_});
  }

  Reply run(Target& target) {
    Reply reply;
    if (request_.action == Action::prepare) {
      const auto start = Clock::now();
      prepared_ = target.prepare(*invocation_, outputs_);
      prepared_();
      reply.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    } else {
      target.run(*invocation_, outputs_);
      reply.more_variants = target.more_variants();
    }
    for (const Tensor& output : outputs_) reply.outputs.push_back(hand_back(output));
    return reply;
  }

  // The median of a short burst, after a run that warms the caches and wakes the threads.
  Reply time() {
    constexpr std::chrono::milliseconds kBurst{8};
    prepared_();
    std::vector<Clock::duration> times;
    for (const auto start = Clock::now(); times.empty() || Clock::now() - start < kBurst;) {
      const auto before = Clock::now();
      prepared_();
      times.push_back(Clock::now() - before);
    }
    std::ranges::sort(times);
    return {.seconds = std::chrono::duration<double>(times[times.size() / 2]).count()};
  }

 private:
  std::optional<Region> next_slot(DType dtype, int64_t bytes) {
    if (std::ssize(slots_) == Arena::kOutputSlots ||
        !arena_.fits(dtype, bytes, request_.execution)) {
      return std::nullopt;
    }
    return slots_.emplace_back(
        arena_.output_region(std::ssize(slots_), dtype, bytes, request_.execution));
  }

  std::shared_ptr<void> allocate(DType dtype, size_t bytes) {
    const std::optional<Region> region = next_slot(dtype, static_cast<int64_t>(bytes));
    if (!region) return std::make_shared<std::byte[]>(bytes);
    poison(region->whole, dtype, Poison::output);
    return {region->data.data(), [](void*) {}};
  }

  ReturnedOutput hand_back(const Tensor& output) {
    if (!output.is_defined()) return {.is_left_out = true};
    const TensorSpec spec = output.spec();
    for (int64_t slot = 0; slot < std::ssize(slots_); ++slot) {
      const std::span<std::byte> data = slots_[slot].data;
      if (data.data() == output.bytes() && std::ssize(data) == span_bytes(spec))
        return {spec, slot};
    }
    const TensorSpec dense{spec.dtype, spec.shape};
    const std::optional<Region> region = next_slot(spec.dtype, span_bytes(dense));
    if (!region) return {spec};
    // Byte for byte, so that poison stays poison.
    const int64_t size = size_of(spec.dtype);
    std::byte* next = region->data.data();
    for_each_offset(output.shape(), output.strides(), [&](int64_t offset) {
      next = std::copy_n(output.bytes() + offset * size, size, next);
    });
    return {spec, std::ssize(slots_) - 1, true};
  }

  Request request_;
  const Arena& arena_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Region> slots_;
  Allocator allocator_ = [this](DType dtype, size_t bytes) { return allocate(dtype, bytes); };
  std::optional<Invocation> invocation_;
  std::function<void()> prepared_;
};

class Server {
 public:
  Server(Target& target, Arena& arena) : target_(target), arena_(arena) {}

  Reply answer(Request request) {
    try {
      return act(std::move(request));
    } catch (const InvalidCall& error) {
      return {Status::rejected, error.what()};
    } catch (const Unsupported& error) {
      return {Status::unsupported, error.what()};
    } catch (const MalformedAnswer& error) {
      return {Status::malformed, error.what()};
    } catch (const std::bad_alloc&) {
      return {Status::crashed, "it ran out of memory"};
    } catch (const std::exception& error) {
      return {Status::crashed, error.what()};
    }
  }

 private:
  Reply act(Request request) {
    if (request.action == Action::infer) return infer(request);
    if (request.action == Action::time) return prepared_.at(request.execution.variant)->time();
    arena_.follow(request.slot_bytes);
    if (request.action == Action::run) return Job(std::move(request), arena_).run(target_);
    std::unique_ptr<Job>& job = prepared_[request.execution.variant];
    job = std::make_unique<Job>(std::move(request), arena_);
    return job->run(target_);
  }

  Reply infer(const Request& request) {
    std::vector<Dims> out;
    out.reserve(request.out.size());
    for (const TensorSpec& buffer : request.out) out.push_back(buffer.strides);
    Reply reply;
    for (TensorSpec& spec : target_.infer(request.call, out))
      reply.outputs.push_back({std::move(spec)});
    return reply;
  }

  Target& target_;
  Arena& arena_;
  std::map<std::string, std::unique_ptr<Job>> prepared_;  // by variant
};

}  // namespace

int serve(const std::function<std::unique_ptr<Target>()>& create_target) {
  Arena arena{FileDescriptor(kWorkerArena)};
  prepare_to_be_expendable(arena);
  std::unique_ptr<Target> target;
  Greeting greeting;
  try {
    target = create_target();
    greeting.info = target->info();
  } catch (const std::exception& error) {
    greeting.error = error.what();
  }
  if (!send_frame(kWorkerSocket, encode(greeting)) || !greeting.error.empty()) return 2;

  Server server(*target, arena);
  while (std::optional<std::string> frame = receive_frame(kWorkerSocket)) {
    const Reply reply = server.answer(decode<Request>(std::move(*frame)).value());
    // The harness shows or keeps a target's prints only if they have left its buffers.
    std::fflush(stdout);
    if (!send_frame(kWorkerSocket, encode(reply))) break;
  }
  return 0;
}

}  // namespace opjury::harness
