#pragma once

// The programs of one reference: those that Python records, or else those that findings hold.

#include <functional>
#include <memory>
#include <mutex>

#include "harness/operators/checks/definition.h"
#include "ops/error.h"

namespace opjury::harness {

struct Recording {
  // It returns the outputs, then each mutated input, then each gradient.
  balls::Program program;
  Dims seeded_outputs;
  // The reference looked at no value, so other values take the same path.
  bool is_for_any_values = false;
  std::string json;  // as it was read
};

// The rules that a call breaks if it gets no recording.
inline constexpr const char* kReferenceAnswers = "the reference answers";
inline constexpr const char* kSmallEnough = "the call is small enough";
// Of Program::work. No case of a check takes more.
inline constexpr double kMostCheckWork = 1e9;

// The reference itself. Many threads use it at once.
class LiveReference {
 public:
  virtual ~LiveReference() = default;

  virtual bool admits(const Call& sizes) = 0;
  // Throws InvalidCall. It may give up once the program passes `most_work`.
  virtual Recording record(const Call& call, std::span<const Values> inputs, double most_work) = 0;
};

// Calls are given without their drawn gradients. Many threads use it at once.
class Recordings {
 public:
  using Shared = std::shared_ptr<const Recording>;
  using Sample = std::function<std::vector<Values>()>;

  // Without a source, there is only what `keep` is given.
  explicit Recordings(std::unique_ptr<LiveReference> source) : source_(std::move(source)) {}

  bool is_live() const { return source_ != nullptr; }
  void keep(const Call& call, std::span<const Values> inputs, Recording recording);

  // Whether the check's `where` holds.
  bool admits(const Call& sizes);
  // These three throw InvalidCall where there is no program. For the first two, any values will do.
  bool is_within(const Call& call, const Sample& sample, double most_work);
  Shared of_shapes(const Call& call, const Sample& sample, double most_work = kMostCheckWork);
  Shared of_values(const Call& call, const Sample& sample, std::span<const Values> inputs);

 private:
  struct Work {
    double amount;
    bool is_more;  // recording gave up there
  };

  Shared find(const std::string& key);
  Shared store(const std::string& key, Shared recording);
  Shared record(const Call& call, std::span<const Values> inputs, double most_work);

  std::unique_ptr<LiveReference> source_;
  std::mutex mutex_;
  std::map<std::string, Shared> programs_;
  size_t bytes_ = 0;
  std::map<std::string, Work> works_;
  std::map<std::string, bool> admitted_;
};

}  // namespace opjury::harness
