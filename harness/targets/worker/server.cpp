#include "harness/targets/worker/server.h"

#include <algorithm>
#include <chrono>

#include "harness/targets/worker/snapshot.h"

namespace opjury::harness {

namespace {

using Clock = std::chrono::steady_clock;

// The timeout is for one call to the target. A request goes on to another only within this time.
constexpr std::chrono::milliseconds kLongestLeadIn{2};

// A process's first touch of a shared page is a fault, which is no part of a target's first call.
void map_pages(const Tensor& tensor) {
  constexpr int64_t kPageBytes = 4096;
  const volatile std::byte* bytes = tensor.bytes();
  for (int64_t i = 0, end = span_bytes(tensor.spec()); i < end; i += kPageBytes)
    (void)std::byte{bytes[i]};
}

// Turns what a target throws into its reply.
template <class Act>
Reply attempt(Act&& act) {
  try {
    return act();
  } catch (const InvalidCall& error) {
    return {Status::rejected, error.what()};
  } catch (const Unsupported& error) {
    return {Status::unsupported, error.what()};
  } catch (const MalformedAnswer& error) {
    return {Status::malformed, error.what()};
  } catch (const std::bad_alloc&) {
    return {Status::out_of_memory, "it ran out of memory"};
  } catch (const std::exception& error) {
    return {Status::crashed, error.what()};
  }
}

// The same for one call to the target, with what its adapter noted.
template <class Act>
Reply attempt_call(Target& target, Act&& act) {
  Reply reply = attempt(act);
  std::string rewriting = target.take_rewriting();
  if (reply.status != Status::unsupported) reply.rewriting = std::move(rewriting);
  return reply;
}

}  // namespace

// One call's tensors in the arena, and the target's work on them.
class Server::Job {
 public:
  Job(const Request& request, const Arena& arena) : request_(request), arena_(arena) {
    const std::vector<TensorSpec>& specs = request_.call.inputs;
    const std::vector<Region> regions = arena.input_regions(specs, request_.execution);
    inputs_.reserve(specs.size());
    for (size_t i = 0; i < specs.size(); ++i) inputs_.push_back(tensor_in(regions[i], specs[i]));
    for (const TensorSpec& spec : request_.out) {
      const Region region = next_slot(spec.dtype, span_bytes(spec)).value();
      if (request_.action == Action::sweep) poison(region.whole, spec.dtype, Poison::output);
      outputs_.push_back(tensor_in(region, spec));
    }
    invocation_.emplace(Invocation{request_.call, inputs_, request_.execution, allocator_});
  }

  Reply run(Target& target) {
    Reply reply;
    if (request_.action == Action::prepare) {
      std::ranges::for_each(inputs_, map_pages);
      std::ranges::for_each(outputs_, map_pages);
      const auto start = Clock::now();
      prepared_ = target.prepare(*invocation_, outputs_);
      prepared_();
      reply.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    } else {
      target.run(*invocation_, outputs_);
    }
    for (const Tensor& output : outputs_) reply.outputs.push_back(hand_back(output));
    return reply;
  }

  // The median of a short burst, after a run that warms the caches and wakes the threads.
  Reply time(Target& target) {
    constexpr std::chrono::milliseconds kBurst{8};
    prepared_();
    std::vector<double> times;
    for (const auto start = Clock::now(); times.empty() || Clock::now() - start < kBurst;)
      times.push_back(target.time(prepared_));
    std::ranges::sort(times);
    return {.seconds = times[times.size() / 2]};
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
    TensorSpec spec = output.spec();
    for (int64_t slot = 0; slot < std::ssize(slots_); ++slot) {
      const std::span<std::byte> data = slots_[slot].data;
      if (data.data() == output.bytes() && std::ssize(data) == span_bytes(spec))
        return {std::move(spec), slot};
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

  const Request& request_;
  const Arena& arena_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Region> slots_;
  Allocator allocator_ = [this](DType dtype, size_t bytes) { return allocate(dtype, bytes); };
  std::optional<Invocation> invocation_;
  std::function<void()> prepared_;
};

struct Server::Prepared {
  Prepared(Request asked, const Arena& arena) : request(std::move(asked)), job(request, arena) {}

  Request request;
  Job job;
};

Server::Server(Target& target, Arena& arena) : target_(target), arena_(arena) {}

Server::~Server() = default;

Reply Server::answer(Request request) {
  return attempt([&] {
    if (request.action == Action::infer) return infer(request);
    if (request.action == Action::time)
      return prepared_.at(request.execution.variant.name())->job.time(target_);
    arena_.follow(request.slot_bytes);
    if (request.action == Action::prepare) return prepare(std::move(request));
    if (request.action == Action::sweep) return sweep(request);
    return request.infers_first ? infer_and_run(request) : run(request);
  });
}

Reply Server::infer(const Request& request) {
  std::vector<Dims> out;
  out.reserve(request.out.size());
  for (const TensorSpec& buffer : request.out) out.push_back(buffer.strides);
  return attempt_call(target_, [&] {
    Reply reply;
    for (TensorSpec& spec : target_.infer(request.call, out))
      reply.outputs.push_back({std::move(spec)});
    return reply;
  });
}

Reply Server::run(const Request& request) {
  Reply reply = attempt_call(target_, [&] { return Job(request, arena_).run(target_); });
  reply.more_variants = target_.more_variants();
  return reply;
}

Reply Server::infer_and_run(const Request& request) {
  const auto start = Clock::now();
  Reply inference = infer(request);
  if (is_fatal(inference.status) || Clock::now() - start > kLongestLeadIn) return inference;
  arena_.progress() = 1;
  Reply reply = run(request);
  reply.inference.push_back(std::move(inference));
  return reply;
}

Reply Server::sweep(Request& request) {
  const auto start = Clock::now();
  const Snapshot approved_memory(arena_, request.sweep.footprint);
  int64_t agreeing = 0;
  for (const Variant& variant : request.sweep.variants) {
    request.execution.variant = variant;
    Reply reply = run(request);
    if (reply != request.sweep.approved || !approved_memory.matches_arena()) return reply;
    arena_.progress() = ++agreeing;
    if (Clock::now() - start > kLongestLeadIn) break;
  }
  return {.did_all_agree = true};
}

Reply Server::prepare(Request request) {
  std::unique_ptr<Prepared>& prepared = prepared_[request.execution.variant.name()];
  prepared = std::make_unique<Prepared>(std::move(request), arena_);
  return attempt_call(target_, [&] { return prepared->job.run(target_); });
}

}  // namespace opjury::harness
