#include "harness/frontends/libfuzzer/fenced.h"

// Weak, since the program that this ends up in may have no sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier): AddressSanitizer's own names
extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void*, size_t);
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, size_t);
// NOLINTEND(bugprone-reserved-identifier)

namespace opjury::harness {

Reply FencedConnection::ask(const Request& request) {
  if (request.action != Action::run || __asan_poison_memory_region == nullptr)
    return LocalConnection::ask(request);
  std::vector<Region> regions = arena().input_regions(request.call.inputs, request.execution);
  for (size_t slot = 0; slot < request.out.size(); ++slot) {
    const TensorSpec& spec = request.out[slot];
    regions.push_back(arena().output_region(slot, spec.dtype, span_bytes(spec), request.execution));
  }
  const int64_t overread = info().contract.terms_for(request.call.op).overread;
  std::vector<std::span<std::byte>> margins;
  for (const auto& [whole, data] : regions) {
    margins.emplace_back(whole.data(), data.data());
    std::byte* end = whole.data() + whole.size();
    margins.emplace_back(std::min(data.data() + data.size() + overread, end), end);
  }
  for (const auto& margin : margins) __asan_poison_memory_region(margin.data(), margin.size());
  Reply reply = LocalConnection::ask(request);
  for (const auto& margin : margins) __asan_unpoison_memory_region(margin.data(), margin.size());
  return reply;
}

}  // namespace opjury::harness
