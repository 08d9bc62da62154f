#include <rapidcheck/Random.h>

#include "harness/sources/generate/generator.h"

namespace opjury::harness {
namespace {

// RapidCheck's source is Threefish, keyed by the seed and index: the same bits on every machine.
class RandomChoices final : public Choices {
 public:
  explicit RandomChoices(const rc::Random& random) : random_(random) {}

  uint64_t below(uint64_t bound) override {
    return static_cast<uint64_t>(static_cast<__uint128_t>(random_.next()) * bound >> 64);
  }

 private:
  rc::Random random_;
};

}  // namespace

Case Generator::at(uint64_t seed, uint64_t index) const {
  // It stays as the generator's version rises, so that a saved seed mostly keeps its cases.
  constexpr uint64_t kStream = 2;
  RandomChoices choices(rc::Random(rc::Random::Key{seed, index, kStream, 0}));
  return draw(choices);
}

}  // namespace opjury::harness
