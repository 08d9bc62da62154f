// The micro-kernel of convolutions in small groups. primitives.h says what it computes.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// Gives lane i what lane i ^ kDistance held.
template <int kDistance, class T>
HWY_INLINE Vector<T> swap_lanes(Vector<T> vector) {
  const hn::RebindToSigned<Tag<T>> index;
  const auto partners = hn::Xor(hn::Iota(index, 0), hn::Set(index, kDistance));
  return hn::TableLookupLanes(vector, hn::IndicesFromVec(Tag<T>(), partners));
}

// Lane i of the result is the total, over the first kCount sums s, of lane i ^ s of each.
template <int kCount, class T>
HWY_INLINE Vector<T> gather_sums(const Vector<T>* sums) {
  if constexpr (kCount == 1) {
    return sums[0];
  } else {
    constexpr int kHalf = kCount / 2;
    return hn::Add(gather_sums<kHalf, T>(sums),
                   swap_lanes<kHalf, T>(gather_sums<kHalf, T>(sums + kHalf)));
  }
}

// One vector of channels, for a whole number of tiles of rows.
template <class T, int kSize, int kRows>
void mix_tiles(const Mixing& mixing, std::span<const Offsets> rows, int64_t vector) {
  const T* const input = static_cast<const T*>(mixing.input) + vector * kLanes<T>;
  T* const output = static_cast<T*>(mixing.output) + vector * kLanes<T>;
  const T* const weights = static_cast<const T*>(mixing.weights) + vector * mixing.weights_pitch;
  const int64_t last_tap = mixing.taps.empty() ? 0 : mixing.taps.back().from;
  for (auto tile = rows.begin(); tile != rows.end(); tile += kRows) {
    Vector<T> sums[kRows][kSize];
    const T* pixels[kRows];
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      pixels[r] = input + tile[r].from;
      OPJURY_UNROLL
      for (int s = 0; s < kSize; ++s) sums[r][s] = s == 0 ? load(weights) : splat(T{0});
      // Each pixel is a stream of its own, and they are too many for the processor to follow.
      prefetch_to_l2(pixels[r] + last_tap + kLanes<T>);
      prefetch_to_l2(output + tile[r].to + kLanes<T>);
    }
    for (const Offsets& tap : mixing.taps) {
      Vector<T> x[kRows];
      OPJURY_UNROLL
      for (int r = 0; r < kRows; ++r) x[r] = pinned(load(pixels[r] + tap.from));
      OPJURY_UNROLL
      for (int s = 0; s < kSize; ++s) {
        const auto weight = pinned(load(weights + tap.to + s * kLanes<T>));
        OPJURY_UNROLL
        for (int r = 0; r < kRows; ++r) sums[r][s] = hn::MulAdd(x[r], weight, sums[r][s]);
      }
    }
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) store(gather_sums<kSize, T>(sums[r]), output + tile[r].to);
  }
}

// A band of rows meets one vector's weights after another, while its input is in the L1 cache.
template <class T, int kSize>
void mix_groups(const Mixing& mixing) {
  constexpr int kRows = std::min(8, (kRegisters - 1) / (kSize + 1));
  constexpr size_t kBandRows = size_t{4} * kRows;
  for (auto left = mixing.rows; !left.empty();) {
    const auto band = left.first(std::min(kBandRows, left.size()));
    const size_t in_tiles = band.size() - band.size() % kRows;
    for (int64_t vector = 0; vector < mixing.vectors; ++vector) {
      mix_tiles<T, kSize, kRows>(mixing, band.first(in_tiles), vector);
      if (in_tiles < band.size()) mix_tiles<T, kSize, 1>(mixing, band.subspan(in_tiles), vector);
    }
    left = left.subspan(band.size());
  }
}

template <class T, int kSize = 2>
void mix(const Mixing& mixing) {
  if constexpr (kSize < kLanes<T>) {
    if (mixing.group_size == kSize) return mix_groups<T, kSize>(mixing);
    mix<T, 2 * kSize>(mixing);
  }
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
