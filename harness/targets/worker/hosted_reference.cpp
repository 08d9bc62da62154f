#include "harness/targets/worker/hosted_reference.h"

#include <nlohmann/json.hpp>

#include "harness/sources/files/check_json.h"

namespace opjury::harness {
namespace {

class HostedReference final : public LiveReference {
 public:
  HostedReference(int host, const WorkerOptions& options)
      : launch_{.name = "reference", .kind = PythonTarget{.script = "reference", .host = host}},
        options_(options) {}

  bool admits(const Call& sizes) override {
    const Reply reply = ask({Action::admit, sizes}, {});
    if (reply.status > Status::answered && reply.status != Status::unsupported)
      throw BadInput("`where` failed:\n" + reply.message);
    return reply.status == Status::answered;
  }

  Recording record(const Call& call, std::span<const Values> inputs, double most_work) override {
    Reply reply = ask({.action = Action::record, .call = call, .most_work = most_work}, inputs);
    if (reply.status == Status::unsupported || reply.status == Status::out_of_memory)
      throw InvalidCall(kSmallEnough, reply.message);
    if (reply.status != Status::answered) throw InvalidCall(kReferenceAnswers, reply.message);
    const Json json = Json::parse(reply.message);
    Recording recording = read_recording(Field(json));
    recording.json = std::move(reply.message);
    if (std::ssize(recording.program.outputs) > Arena::kOutputSlots) {
      throw InvalidCall(
          kReferenceAnswers,
          fmt::format("it has over {} outputs, mutated inputs and gradients", Arena::kOutputSlots));
    }
    return recording;
  }

 private:
  Reply ask(const Request& request, std::span<const Values> inputs) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(std::make_unique<Worker>(launch_, options_));
    std::unique_ptr<Worker> worker = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    const std::vector<TensorSpec>& specs = request.call.inputs;
    worker->arena().make_room(specs, {}, {});
    const std::vector<Region> regions = worker->arena().input_regions(specs, {});
    for (size_t i = 0; i < inputs.size(); ++i)
      write_values(inputs[i], tensor_in(regions[i], specs[i]));
    Reply reply = worker->ask(request);
    lock.lock();
    idle_.push_back(std::move(worker));
    return reply;
  }

  Launch launch_;
  WorkerOptions options_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace

std::unique_ptr<LiveReference> make_hosted_reference(int host, const WorkerOptions& options) {
  return std::make_unique<HostedReference>(host, options);
}

}  // namespace opjury::harness
