#include "harness/worker/messages.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <utility>

namespace opjury::harness {
namespace {

// Each message's fields, listed once for both directions.
template <class Codec>
void code_fields(Codec& code, TensorSpec& v) {
  code(v.dtype, v.shape, v.strides);
}
template <class Codec>
void code_fields(Codec& code, Call& v) {
  code(v.op, v.attrs, v.inputs);
}
template <class Codec>
void code_fields(Codec& code, Execution& v) {
  code(v.variant, v.threads, v.split_finely, v.guard, v.offset);
}
template <class Codec>
void code_fields(Codec& code, Request& v) {
  code(v.action, v.call, v.out, v.execution, v.slot_bytes);
}
template <class Codec>
void code_fields(Codec& code, ReturnedOutput& v) {
  code(v.spec, v.slot, v.is_copy, v.is_left_out);
}
template <class Codec>
void code_fields(Codec& code, Reply& v) {
  code(v.status, v.message, v.outputs, v.seconds);
}
template <class Codec>
void code_fields(Codec& code, Greeting& v) {
  TargetInfo& info = v.info;
  code(v.error, info.version, info.variants, info.timed_variants, info.ops, info.dtypes,
       info.infers, info.runs, info.validates, info.takes_out, info.takes_unknown_sizes);
}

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

  void code(std::optional<Dims>& shape) {
    if (code_count(shape ? 1 : 0) == 1) code(reads ? shape.emplace() : *shape);
  }

  void code(Attributes& attrs) {
    const Attribute blanks[] = {false, int64_t{0}, 0.0, std::string(), Dims()};
    auto next = attrs.begin();
    for (size_t left = code_count(attrs.size()); left > 0; --left) {
      std::string name = reads ? "" : next->first;
      code(name);
      const size_t type = code_count(reads ? 0 : next->second.index()) % std::size(blanks);
      Attribute& value = reads ? attrs[name] = blanks[type] : (next++)->second;
      std::visit([this](auto& held) { code(held); }, value);
    }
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
bool send_message(int socket, const Message& message) {
  std::string bytes(sizeof(uint64_t), '\0');
  Codec<false>{bytes}(const_cast<Message&>(message));
  const uint64_t size = bytes.size();
  std::memcpy(bytes.data(), &size, sizeof size);
  for (size_t sent = 0; sent < bytes.size();) {
    const ssize_t count = send(socket, &bytes[sent], bytes.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    sent += std::max<ssize_t>(count, 0);
  }
  return true;
}

template <class Message>
std::optional<Message> receive_message(int socket) {
  constexpr size_t kUsualSize = 1024;
  constexpr uint64_t kLargestSize = uint64_t{1} << 30;
  // The two ends take turns, so whatever has arrived is all one message.
  std::string bytes(kUsualSize, '\0');
  size_t received = 0;
  uint64_t size = 0;
  if (!receive_bytes(socket, bytes, received, sizeof size)) return std::nullopt;
  std::memcpy(&size, bytes.data(), sizeof size);
  if (size < received || size > kLargestSize) return std::nullopt;
  bytes.resize(size);
  if (!receive_bytes(socket, bytes, received, size)) return std::nullopt;
  try {
    Message message;
    Codec<true>{bytes}(size, message);
    return message;
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

template bool send_message(int, const Request&);
template bool send_message(int, const Reply&);
template bool send_message(int, const Greeting&);
template std::optional<Request> receive_message(int);
template std::optional<Reply> receive_message(int);
template std::optional<Greeting> receive_message(int);

}  // namespace opjury::harness
