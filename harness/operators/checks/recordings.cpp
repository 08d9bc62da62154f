#include "harness/operators/checks/recordings.h"

#include <bit>

#include "harness/case/fill_bits.h"

namespace opjury::harness {
namespace {

// So that memory stays flat over a long run.
constexpr size_t kMostProgramText = 16 << 20;
constexpr size_t kMostAnswers = 1 << 17;

// Strides change no program.
std::string key_of(const Call& call) {
  std::string key;
  for (const auto& [name, value] : call.attrs) key += name + "=" + attribute_text(value) + " ";
  for (const TensorSpec& input : call.inputs) key += name_of(input.dtype);
  return key;
}

std::string key_of(const Call& call, std::span<const Values> inputs) {
  uint64_t hash = 0;
  for (const Values& input : inputs) {
    for (int64_t value : input.integers) hash = bits_at(hash, value);
    for (double value : input.reals)
      hash = bits_at(hash, std::isnan(value) ? 1 : std::bit_cast<uint64_t>(value));
  }
  return key_of(call) + std::to_string(hash);
}

}  // namespace

Recordings::Shared Recordings::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = programs_.find(key);
  return found == programs_.end() ? nullptr : found->second;
}

Recordings::Shared Recordings::store(const std::string& key, Shared recording) {
  const std::lock_guard lock(mutex_);
  if (is_live() && bytes_ > kMostProgramText) {
    programs_.clear();
    bytes_ = 0;
  }
  bytes_ += recording->json.size();
  return programs_[key] = std::move(recording);
}

void Recordings::keep(const Call& call, std::span<const Values> inputs, Recording recording) {
  store(key_of(call, inputs),
        store(key_of(call), std::make_shared<Recording>(std::move(recording))));
}

Recordings::Shared Recordings::record(const Call& call, std::span<const Values> inputs,
                                      double most_work) {
  if (!is_live())
    throw InvalidCall("the call has a program",
                      "only `opjury.check` can record the reference on another call");
  return std::make_shared<Recording>(source_->record(call, inputs, most_work));
}

bool Recordings::admits(const Call& sizes) {
  const std::string key = key_of(sizes);
  std::unique_lock lock(mutex_);
  if (admitted_.contains(key)) return admitted_.at(key);
  lock.unlock();
  const bool is_admitted = source_->admits(sizes);
  lock.lock();
  if (admitted_.size() > kMostAnswers) admitted_.clear();
  return admitted_[key] = is_admitted;
}

bool Recordings::is_within(const Call& call, const Sample& sample, double most_work) {
  const std::string key = key_of(call);
  std::unique_lock lock(mutex_);
  if (const auto known = works_.find(key); known != works_.end()) {
    const auto [amount, is_more] = known->second;
    if (!is_more || amount >= most_work) return !is_more && amount <= most_work;
  }
  lock.unlock();
  Work work{most_work, true};
  try {
    work = {of_shapes(call, sample, most_work)->program.work(), false};
  } catch (const InvalidCall& error) {
    if (error.rule() != kSmallEnough) throw;
  }
  lock.lock();
  if (works_.size() > kMostAnswers) works_.clear();
  works_[key] = work;
  return !work.is_more && work.amount <= most_work;
}

Recordings::Shared Recordings::of_shapes(const Call& call, const Sample& sample, double most_work) {
  const std::string key = key_of(call);
  const Shared known = find(key);
  return known ? known
               : store(key, record(call, is_live() ? sample() : std::vector<Values>(), most_work));
}

Recordings::Shared Recordings::of_values(const Call& call, const Sample& sample,
                                         std::span<const Values> inputs) {
  if (Shared any = of_shapes(call, sample); any->is_for_any_values) return any;
  const std::string key = key_of(call, inputs);
  const Shared known = find(key);
  return known ? known : store(key, record(call, inputs, kMostCheckWork));
}

}  // namespace opjury::harness
