// The register-blocked micro-kernel of gemm and conv. primitives.h says what it computes.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// A compiler can join four columns of the portable code into one vector.
constexpr int kSumRegisters = HWY_TARGET == HWY_SCALAR ? 32 : kRegisters;
constexpr int kPanelVectors = kSumRegisters / 8;

// Three quarters of the registers hold sums. Each row also needs a general register.
constexpr int tile_rows(int vectors) { return std::min(8, kSumRegisters * 3 / 4 / vectors); }

// Highway moves a single lane as bytes, which would keep the compiler from joining four of them.
template <class T>
HWY_INLINE Vector<T> load_typed(const T* from) {
  return kLanes<T> == 1 ? splat(*from) : load(from);
}

template <class T>
HWY_INLINE void store_typed(Vector<T> vector, T* to) {
  if constexpr (kLanes<T> != 1) return store(vector, to);
  *to = hn::GetLane(vector);
}

// Two neighbouring scalars in every pair of lanes.
template <class T>
HWY_INLINE Vector<T> splat_two(const T* from) {
  uint64_t bits = 0;
  std::memcpy(&bits, from, sizeof bits);
  return hn::BitCast(Tag<T>(), splat(bits));
}

// The rows are a whole number of tiles. With a kFold of 2, each column has two lanes until the end.
template <class T, int kRows, int kVectors, int kFold>
void multiply_tiles(const Product& product, std::span<const Offsets> rows, Upcoming& upcoming) {
  const Loop depth = product.depth;
  // In memory, because the inner loop has no register to spare.
  const volatile int64_t step_ahead = upcoming.step_bytes;
  // A panel of one vector already keeps the load ports full.
  const bool looks_ahead = kVectors * kFold > 1 && upcoming.step_bytes != 0;
  // The processor foresees the stores to rows that are near each other.
  const bool scatters = rows.back().to - rows.front().to > 256 * (std::ssize(rows) - 1);
  T* const all_sums = static_cast<T*>(product.sums);
  const auto* initial = static_cast<const T*>(product.initial);
  T* const last_sums = all_sums + (kVectors - 1) * kLanes<T> - product.overlap;
  const auto sums_at = [&](Offsets row, int v) {
    return kLanes<T> != 1 && v == kVectors - 1 ? last_sums + row.to
                                               : all_sums + row.to + v * kLanes<T>;
  };
  for (auto tile = rows.begin(); tile != rows.end(); tile += kRows) {
    Vector<T> sums[kRows][kVectors * kFold];
    const auto for_each_sum = [&](const auto& visit) OPJURY_INLINE_LAMBDA {
      OPJURY_UNROLL
      for (int r = 0; r < kRows; ++r) {
        // Copied, or it would be loaded again after every store.
        const Offsets row = tile[r];
        OPJURY_UNROLL
        for (int v = 0; v < kVectors; ++v) visit(&sums[r][v * kFold], row, v);
      }
    };
    const auto with_initial = [&](const auto& take) OPJURY_INLINE_LAMBDA {
      if (initial == nullptr) {
        for_each_sum([&](auto* sum, Offsets row, int v)
                         HWY_ATTR { take(*sum, load_typed(sums_at(row, v))); });
      } else if (product.is_initial_by_row) {
        for_each_sum([&](auto* sum, Offsets row, int)
                         HWY_ATTR { take(*sum, splat(initial[row.from])); });
      } else {
        for_each_sum([&](auto* sum, Offsets, int v)
                         HWY_ATTR { take(*sum, load_typed(initial + v * kLanes<T>)); });
      }
    };
    if constexpr (kFold == 1) {
      with_initial([](auto& sum, auto value) HWY_ATTR { sum = value; });
    } else {
      for_each_sum([](auto* sum, Offsets, int) HWY_ATTR { sum[0] = sum[1] = splat(T{0}); });
    }
    int64_t scalar_rows[kRows];
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) scalar_rows[r] = tile[r].from;
    // Stores that miss the cache would hold up the next tile.
    for (int r = 0; scatters && r < kRows; ++r) {
      OPJURY_UNROLL
      for (int line = 0; line < kVectors * kLanes<T>; line += 64 / sizeof(T)) {
        prefetch(all_sums + tile[r].to + line);
      }
    }

    const auto add_segments = [&](const auto& after_step) OPJURY_INLINE_LAMBDA {
      for (const Offsets& segment : product.segments) {
        const T* scalars = static_cast<const T*>(product.scalars) + segment.from;
        const T* vectors = static_cast<const T*>(product.vectors) + segment.to;
        int64_t steps = depth.size;
        do {
          Vector<T> panel[kVectors * kFold];
          OPJURY_UNROLL
          for (int v = 0; v < kVectors * kFold; ++v) panel[v] = load_typed(vectors + v * kLanes<T>);
          OPJURY_UNROLL
          for (int r = 0; r < kRows; ++r) {
            const T* from = scalars + scalar_rows[r];
            Vector<T> scalar;
            if constexpr (kFold == 1) {
              scalar = splat(*from);
            } else {
              scalar = splat_two(from);
            }
            OPJURY_UNROLL
            for (int v = 0; v < kVectors * kFold; ++v)
              sums[r][v] = hn::MulAdd(scalar, panel[v], sums[r][v]);
          }
          scalars = pinned(scalars + depth.from);
          vectors += depth.to;
          after_step();
        } while (--steps != 0);
      }
    };
    if (looks_ahead) {
      const std::byte* ahead = upcoming.row + upcoming.fetched_bytes;
      add_segments([&]() OPJURY_INLINE_LAMBDA { prefetch_to_l2(ahead += step_ahead); });
      upcoming.fetched_bytes = ahead - upcoming.row;
      if (upcoming.fetched_bytes >= upcoming.row_bytes) {
        upcoming.row += upcoming.pitch_bytes;
        upcoming.fetched_bytes = 0;
      }
    } else {
      add_segments([] {});
    }
    if constexpr (kFold == 2) {
      for_each_sum([](auto* sum, Offsets, int) HWY_ATTR {
        sum[0] = hn::Add(alternate<false, T>(sum[0], sum[1]), alternate<true, T>(sum[0], sum[1]));
      });
      with_initial([](auto& sum, auto value) HWY_ATTR { sum = hn::Add(sum, value); });
    }
    for_each_sum([&](const auto* sum, Offsets row, int v)
                     HWY_ATTR { store_typed(*sum, sums_at(row, v)); });
  }
}

// Cuts the rows into tiles of nearly equal height, since a low tile cannot keep the FMAs busy.
template <class T, int kVectors, int kFold>
void multiply_panel(const Product& product, Upcoming& upcoming) {
  static constexpr auto kByHeight = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{multiply_tiles<T, kIndex + 1, kVectors, kFold>...};
  }
  (std::make_integer_sequence<int, tile_rows(kVectors * kFold)>());

  const int64_t rows = std::ssize(product.rows);
  const int64_t tiles = divide_up(rows, tile_rows(kVectors * kFold));
  const int64_t height = rows / tiles;
  const int64_t in_taller_tiles = rows % tiles * (height + 1);
  if (in_taller_tiles > 0) {
    kByHeight[height](product, product.rows.first(in_taller_tiles), upcoming);
  }
  kByHeight[height - 1](product, product.rows.subspan(in_taller_tiles), upcoming);
}

template <class T, int kFold>
void multiply(const Product& product, Upcoming& upcoming) {
  static constexpr auto kByWidth = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{multiply_panel<T, kIndex + 1, kFold>...};
  }
  (std::make_integer_sequence<int, kPanelVectors / kFold>());
  kByWidth[product.panel_vectors - 1](product, upcoming);
}

template <class T>
void multiply_in_registers(int64_t steps) {
  // Through volatile memory, so that the compiler can neither fold the sums nor drop them.
  volatile T value = 0.5;
  const auto half = splat<T>(value);
  Vector<T> sums[kPeakChains];
  OPJURY_UNROLL
  for (auto& sum : sums) sum = splat<T>(value);
  for (; steps > 0; --steps) {
    OPJURY_UNROLL
    for (auto& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  OPJURY_UNROLL
  for (const auto& sum : sums) value = sum_of_lanes<T>(sum);
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
