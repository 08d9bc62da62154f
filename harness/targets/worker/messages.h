#pragma once

// What the harness and a worker say to each other over their socket. Tensors stay in the arena.
// Both ends are the same build, so the encoding is no format and may change freely.

#include <optional>
#include <string>
#include <vector>

#include "harness/targets/target.h"
#include "harness/targets/worker/arena.h"

namespace opjury::harness {

enum class Action : uint8_t {
  infer,
  run,
  // Runs once, through Target::prepare, and keeps the variant ready to be timed.
  prepare,
  time,
  // Runs each of Request::sweep's variants, until one differs from the run before them.
  sweep,
  // For a check's reference: whether its `where` holds, and its program as the reply's message.
  admit,
  record,
};

enum class Status : uint8_t {
  answered,
  malformed,
  rejected,
  unsupported,
  crashed,
  out_of_memory,
  timed_out
};

// How the message starts when a worker has passed its memory limit.
inline constexpr std::string_view kOverMemoryLimit = "it took over";

// Whether the process that gave it is gone.
inline bool is_fatal(Status status) { return status >= Status::crashed; }

struct ReturnedOutput {
  TensorSpec spec{};
  // The output slot that holds it; -1 for one too large, or that an oracle left out.
  int64_t slot = -1;
  // The slot holds a dense copy, since the target put the output elsewhere.
  bool is_copy = false;
  bool is_left_out = false;

  bool operator==(const ReturnedOutput&) const = default;
};

struct Reply {
  Status status = Status::answered;
  std::string message{};
  std::vector<ReturnedOutput> outputs{};
  // Of a timed run, or of the preparation and the first run.
  double seconds = 0;
  std::vector<Variant> more_variants{};
  // The reply to the inference that came first, if one did.
  std::vector<Reply> inference{};
  // Of a sweep, which may also have ended early: none that it ran differed.
  bool did_all_agree = false;
  // Of a rejection: the exception's type, and whether that is one which only a slip in the target's
  // own code raises.
  std::string exception{};
  bool is_slip = false;
  // How an adapter changed the call before its library saw it. Empty if it did not.
  std::string rewriting{};
  // Of a crash: the instruction, where the worker could note it.
  std::string site{};
  // Of a check's kernel: the work that Triton's interpreter did for it.
  int64_t interpreted_steps = 0;

  bool operator==(const Reply&) const = default;
};

// Variants mostly agree to the bit. The worker sees that for itself, which saves a round trip and a
// verdict for each. It counts those that agree in Arena::progress, and replies for one that
// differs.
struct Sweep {
  std::vector<Variant> variants{};
  // Of a run that has passed, and all the memory that its verdict rests on.
  Reply approved{};
  std::vector<Arena::Stretch> footprint{};
};

struct Request {
  Action action = Action::infer;
  Call call{};
  // The caller's output buffers, in the first output slots. Inference sees only their strides.
  std::vector<TensorSpec> out{};
  Execution execution{};
  int64_t slot_bytes = 0;
  // The right outputs, dense: where a Python worker copies those that it gets.
  std::vector<TensorSpec> returns{};
  // Saves the round trip of Action::infer. Arena::progress becomes 1 when the run starts. If it
  // never does, the reply is the inference's alone.
  bool infers_first = false;
  Sweep sweep{};
  double most_work = 0;  // of a recording
};

// A worker's first words.
struct Greeting {
  std::string error{};  // why the target is unavailable
  TargetInfo info{};
};

// These are defined for Request, Reply and Greeting.
template <class Message>
std::string encode(const Message& message);
// Nothing for bytes that are no such message.
template <class Message>
std::optional<Message> decode(std::string bytes);

// A frame is its length in 8 bytes, then that many bytes. False if the other end has gone.
bool send_frame(int socket, const std::string& bytes);
// Blocks. Nothing if the other end has gone, or sent something else. Unless another frame may
// follow it, a usual one takes one system call.
std::optional<std::string> receive_frame(int socket, bool may_be_followed = false);

bool is_readable(int socket, int milliseconds);
// A process id or a wait status, which comes without a frame. Nothing if none comes.
std::optional<int> receive_number(int socket);

}  // namespace opjury::harness
