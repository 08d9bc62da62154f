#pragma once

#include <optional>
#include <vector>

#include "harness/judge/verdict.h"
#include "harness/problem/problem.h"
#include "harness/targets/worker/arena.h"
#include "harness/targets/worker/messages.h"
#include "harness/targets/worker/snapshot.h"

namespace opjury::harness {

// Memory around an input that holds poison.
struct Surrounding {
  enum Part : uint8_t { before, after, between };

  size_t input;
  Part part;

  // Stands for every part of every input.
  static constexpr size_t kEveryInput = SIZE_MAX;
};

// A problem's tensors laid out in an arena, and the checks on what a run did to that memory.
class GuardedTensors {
 public:
  // Writes the inputs. `out` are the buffers that the target is given, if any, and `execution` is
  // the one that it is sent.
  GuardedTensors(const Problem& problem, Arena& arena, std::span<const TensorSpec> out,
                 const Execution& execution, std::optional<Surrounding> unpoisoned = {});

  ~GuardedTensors();
  GuardedTensors(const GuardedTensors&) = delete;
  GuardedTensors& operator=(const GuardedTensors&) = delete;

  // Whether some tensor spans gigabytes with few elements that matter. Its gaps are left alone.
  bool is_sparse() const { return is_sparse_; }

  // Before each run. An in-place buffer gets its input again.
  void poison_out_buffers();

  // Whether anything changed in or around the inputs.
  std::optional<Failure> inspect_inputs() const;

  // The outputs of a run that gave the right shapes, and any failure that the memory shows.
  std::optional<Failure> collect_outputs(std::span<const ReturnedOutput> returned,
                                         std::vector<Values>& values) const;

  // Whether anything was written beside the elements of an output, whatever its shape.
  std::optional<Failure> inspect_surroundings(std::span<const ReturnedOutput> returned) const;

  // All the memory that the checks above read after such a run. Not for a sparse tensors.
  std::vector<Arena::Stretch> footprint(std::span<const ReturnedOutput> returned) const;

 private:
  struct Placed {
    Region region;
    TensorSpec spec;  // of the judged elements
    bool has_margins;
  };
  Dims reversed_axes(size_t input) const;
  void write_input(size_t input, const TensorSpec& spec) const;
  void poison_unread(size_t input) const;
  bool is_unpoisoned(size_t input, Surrounding::Part part) const {
    return unpoisoned_ && (unpoisoned_->input == Surrounding::kEveryInput ||
                           (unpoisoned_->input == input && unpoisoned_->part == part));
  }
  std::optional<Placed> locate(size_t output, const ReturnedOutput& returned) const;

  const Problem& problem_;
  Arena& arena_;
  std::span<const TensorSpec> out_;
  Buffers buffers_;
  std::optional<Surrounding> unpoisoned_;
  bool is_sparse_ = false;
  std::vector<Region> input_regions_;
  // Each stretch of memory that must not change, and the input that it belongs to.
  std::vector<Arena::Stretch> watched_;
  std::vector<size_t> watched_inputs_;
  Snapshot as_written_;
};

}  // namespace opjury::harness
