#include "harness/judge/round_trips.h"

#include <algorithm>

namespace opjury::harness {

void RoundTrips::begin_inference(std::function<void(const Reply&)> take) {
  pending_inference_ = std::move(take);
  if (!connection_.takes_sequences()) finish_inference();
}

void RoundTrips::finish_inference() {
  request_.action = Action::infer;
  if (const auto take = std::exchange(pending_inference_, {})) (*take)(connection_.ask(request_));
}

Reply RoundTrips::run(GuardedTensors& tensors, Action action, const Variant& variant) {
  const auto take_inference = std::exchange(pending_inference_, {});
  request_.action = action;
  request_.execution.variant = variant;
  request_.slot_bytes = connection_.arena().slot_bytes();
  request_.sweep = {};
  request_.infers_first = take_inference.has_value();
  tensors.poison_out_buffers();
  connection_.arena().progress() = 0;
  Reply reply = connection_.ask(request_);
  if (take_inference && !reply.inference.empty()) {
    (*take_inference)(std::exchange(reply.inference, {}).front());
  } else if (take_inference && connection_.arena().progress() == 0) {
    (*take_inference)(reply);
    if (!is_fatal(reply.status)) return run(tensors, action, variant);
  }
  return reply;
}

RoundTrips::Runs RoundTrips::run_like(const Reply& approved, GuardedTensors& tensors,
                                      std::span<const Variant> variants) {
  // A worker's snapshot counts against the target's memory.
  constexpr int64_t kMostSweptBytes = 1 << 20;
  std::vector<Arena::Stretch> footprint = tensors.footprint(approved.outputs);
  // Nor can a worker put back an input that has been overwritten.
  if (!connection_.takes_sequences() || request_.execution.buffers.in_place ||
      Snapshot::total_bytes(footprint) > kMostSweptBytes) {
    const Snapshot approved_memory(connection_.arena(), footprint);
    Reply reply = run(tensors, Action::run, variants.front());
    if (reply == approved && approved_memory.matches_arena()) return {1};
    return {0, std::move(reply)};
  }
  request_.action = Action::sweep;
  request_.sweep = {{variants.begin(), variants.end()}, approved, std::move(footprint)};
  connection_.arena().progress() = 0;
  Reply reply = connection_.ask(request_);
  // The target may have written over the counter.
  const size_t agreeing = connection_.arena().progress();
  if (reply.did_all_agree) return {std::clamp<size_t>(agreeing, 1, variants.size())};
  return {std::min(agreeing, variants.size() - 1), std::move(reply)};
}

}  // namespace opjury::harness
