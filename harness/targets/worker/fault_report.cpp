#include "harness/targets/worker/fault_report.h"

#include <cxxabi.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "harness/targets/worker/fault_note.h"
#include "reports/terminal.h"

namespace opjury::harness {
namespace {

FaultNote take_note(const Arena& arena) {
  FaultNote note;
  const FaultNote blank;
  if (pread(arena.fd(), &note, sizeof note, FaultNote::kPlace) != sizeof note ||
      pwrite(arena.fd(), &blank, sizeof blank, FaultNote::kPlace) != sizeof blank)
    return blank;
  return note;
}

// Empty unless the address is in a guard page.
std::string place_text(const Request& request, const Arena& arena, int64_t address) {
  const int64_t slot = request.action == Action::infer ? -1 : arena.guarded_slot(address);
  if (slot < 0) return "";
  const std::byte* byte = arena.bytes_of({address, 0}).data();
  const std::vector<TensorSpec>& inputs = request.call.inputs;
  if (slot < std::min(std::ssize(inputs), Arena::kInputSlots)) {
    return distance_text(byte, arena.input_regions(inputs, request.execution)[slot].data,
                         fmt::format("input {}", slot));
  }
  const std::vector<TensorSpec>& outputs = request.out.empty() ? request.returns : request.out;
  const int64_t output = slot - Arena::kInputSlots;
  if (output < 0 || inputs.empty()) return "far from any tensor";
  // The slots after the call's own hold the target's copies and scratch, of sizes that it chose.
  const bool is_own = output >= std::ssize(outputs);
  const DType dtype = is_own ? inputs[0].dtype : outputs[output].dtype;
  const Region region = arena.output_region(output, dtype, is_own ? 0 : span_bytes(outputs[output]),
                                            request.execution);
  return distance_text(byte, region.data,
                       is_own ? fmt::format("its own buffer {}", output - std::ssize(outputs))
                              : fmt::format("output {}", output));
}

std::string function_name(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return symbol.starts_with("_Z") && plain ? plain.get() : symbol;
}

}  // namespace

std::string distance_text(const std::byte* byte, std::span<const std::byte> data,
                          const std::string& tensor) {
  const bool is_before = byte < data.data();
  const int64_t distance =
      is_before ? data.data() - byte : byte - data.data() - std::ssize(data) + 1;
  return fmt::format("{} {} of {}", reports::counted(distance, "byte"),
                     is_before ? "before the start" : "past the end", tensor);
}

void explain_crash(const Request& request, const Arena& arena, Reply& reply) {
  const FaultNote note = take_note(arena);
  if (note.access == FaultNote::none) return;
  std::string text;
  if (const std::string place = place_text(request, arena, note.address); !place.empty()) {
    const char* verb = note.access == FaultNote::write  ? "wrote"
                       : note.access == FaultNote::read ? "read"
                                                        : "went";
    text = fmt::format("\nit {} at least {}", verb, place);
  }
  reply.site.assign(note.site, strnlen(note.site, sizeof note.site));
  const std::string symbol(note.function, strnlen(note.function, sizeof note.function));
  if (!reply.site.empty()) text += "\nat " + reply.site;
  if (!symbol.empty()) text += fmt::format(", in {:.160}", function_name(symbol));
  reply.message.insert(std::min(reply.message.find('\n'), reply.message.size()), text);
}

}  // namespace opjury::harness
