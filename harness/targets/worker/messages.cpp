#include "harness/targets/worker/messages.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace opjury::harness {
namespace {

// Each message's fields, listed once for both directions.
void code_fields(auto& code, TensorSpec& v) { code(v.dtype, v.shape, v.strides); }
void code_fields(auto& code, Call& v) { code(v.op, v.attrs, v.inputs); }
void code_fields(auto& code, Variant& v) { code(v.implementation, v.form); }
void code_fields(auto& code, Execution& v) {
  code(v.variant, v.threads, v.split_finely, v.guard, v.offset, v.setup, v.exhaustive);
  code(v.buffers.same, v.buffers.in_place, v.buffers.reversed);
}
void code_fields(auto& code, Request& v) {
  code(v.action, v.call, v.out, v.execution, v.slot_bytes, v.returns, v.infers_first, v.sweep);
}
void code_fields(auto& code, ReturnedOutput& v) { code(v.spec, v.slot, v.is_copy, v.is_left_out); }
void code_fields(auto& code, Reply& v) {
  code(v.status, v.message, v.outputs, v.seconds, v.more_variants, v.inference, v.did_all_agree,
       v.exception, v.is_slip, v.rewriting, v.site);
}
void code_fields(auto& code, Sweep& v) { code(v.variants, v.approved, v.footprint); }
void code_fields(auto& code, Greeting& v) {
  TargetInfo& info = v.info;
  Scope& scope = info.scope;
  code(v.error, info.version, info.variants, info.timed_variants, info.setups, info.precision,
       info.variant_precisions, info.has_winograd, info.infers, info.runs, info.infers_completely,
       info.is_declared, info.unread_attributes);
  code(scope.ops, scope.dtypes, scope.ranks, scope.layouts, scope.invalid_calls,
       scope.shape_only_calls, scope.unknown_sizes, scope.out_buffers);
  std::string contract = info.contract.text();
  code(contract);
  if (contract != info.contract.text()) info.contract = Contract(contract);
}

constexpr size_t kUsualFrameBytes = 1000;

struct Malformed {};

// Appends values to `bytes`, or with `reads` takes them from it.
template <bool reads>
class Codec {
 public:
  explicit Codec(std::string& bytes) : bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (code(values), ...);
  }

 private:
  void code_bytes(void* data, size_t size) {
    if (size == 0) return;
    if constexpr (reads) {
      if (size > bytes_.size() - position_) throw Malformed{};
      std::memcpy(data, &bytes_[std::exchange(position_, position_ + size)], size);
    } else {
      bytes_.append(static_cast<const char*>(data), size);
    }
  }

  size_t code_count(size_t count) {
    code_bytes(&count, sizeof count);
    if (reads && count > bytes_.size()) throw Malformed{};
    return count;
  }

  template <class T>
  void code(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      code_bytes(&value, sizeof value);
    } else if constexpr (std::is_same_v<T, Dims> || std::is_same_v<T, std::string>) {
      value.resize(code_count(value.size()));
      code_bytes(value.data(), value.size() * sizeof value[0]);
    } else {
      code_fields(*this, value);
    }
  }

  template <class T>
  requires(!std::is_same_v<T, int64_t>) void code(std::vector<T>& items) {
    items.resize(code_count(items.size()));
    for (T& item : items) code(item);
  }

  template <class T>
  void code(std::set<T>& items) {
    std::vector<T> list(items.begin(), items.end());
    code(list);
    if constexpr (reads) items = {list.begin(), list.end()};
  }

  template <class T, class Order>
  void code(std::map<std::string, T, Order>& entries) {
    auto next = entries.begin();
    for (size_t left = code_count(entries.size()); left > 0; --left) {
      std::string name = reads ? "" : next->first;
      code(name);
      code(reads ? entries[name] : (next++)->second);
    }
  }

  void code(std::optional<Dims>& shape) {
    if (code_count(shape ? 1 : 0) == 1) code(reads ? shape.emplace() : *shape);
  }

  void code(Attribute& value) {
    const Attribute blanks[] = {false, int64_t{0}, 0.0, std::string(), Dims()};
    const size_t type = code_count(value.index()) % std::size(blanks);
    if constexpr (reads) value = blanks[type];
    std::visit([this](auto& held) { this->code(held); }, value);
  }

  std::string& bytes_;
  size_t position_ = 0;
};

// Reads at least `least` bytes in all, and as many more as `bytes` has room for.
bool receive_bytes(int socket, std::string& bytes, size_t& received, size_t least) {
  while (received < least) {
    const ssize_t count = recv(socket, &bytes[received], bytes.size() - received, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    received += std::max<ssize_t>(count, 0);
  }
  return true;
}

}  // namespace

template <class Message>
std::string encode(const Message& message) {
  std::string bytes;
  bytes.reserve(kUsualFrameBytes);
  Codec<false>{bytes}(const_cast<Message&>(message));
  return bytes;
}

template <class Message>
std::optional<Message> decode(std::string bytes) {
  try {
    Message message;
    Codec<true>{bytes}(message);
    return message;
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

template std::string encode(const Request&);
template std::string encode(const Reply&);
template std::string encode(const Greeting&);
template std::optional<Request> decode(std::string);
template std::optional<Reply> decode(std::string);
template std::optional<Greeting> decode(std::string);

bool send_frame(int socket, const std::string& bytes) {
  const uint64_t size = bytes.size();
  const std::string frame = std::string(reinterpret_cast<const char*>(&size), sizeof size) + bytes;
  for (size_t sent = 0; sent < frame.size();) {
    const ssize_t count = send(socket, &frame[sent], frame.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    sent += std::max<ssize_t>(count, 0);
  }
  return true;
}

std::optional<std::string> receive_frame(int socket, bool may_be_followed) {
  constexpr uint64_t kLargestSize = uint64_t{1} << 30;
  std::string frame(may_be_followed ? sizeof(uint64_t) : kUsualFrameBytes, '\0');
  size_t received = 0;
  uint64_t size = 0;
  if (!receive_bytes(socket, frame, received, sizeof size)) return std::nullopt;
  std::memcpy(&size, frame.data(), sizeof size);
  if (size > kLargestSize || sizeof size + size < received) return std::nullopt;
  frame.resize(sizeof size + size);
  if (!receive_bytes(socket, frame, received, frame.size())) return std::nullopt;
  return frame.erase(0, sizeof size);
}

bool is_readable(int socket, int milliseconds) {
  pollfd readable{socket, POLLIN, 0};
  int ready = 0;
  while ((ready = poll(&readable, 1, milliseconds)) < 0 && errno == EINTR) {
  }
  return ready > 0;
}

std::optional<int> receive_number(int socket) {
  constexpr int kPatienceInMilliseconds = 120'000;
  int number = 0;
  const bool has_come = is_readable(socket, kPatienceInMilliseconds) &&
                        recv(socket, &number, sizeof number, MSG_WAITALL) == sizeof number;
  return has_come ? std::optional(number) : std::nullopt;
}

}  // namespace opjury::harness
