// The micro-kernel of pooling. primitives.h says what it computes.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// The counterpart of Extreme.
template <class T>
struct Total {
  Vector<T> sum;

  HWY_INLINE Total() {}
  HWY_INLINE void start() { sum = splat(T{0}); }
  HWY_INLINE void start(Vector<T> x) { sum = x; }
  HWY_INLINE void add(Vector<T> x) { sum = hn::Add(sum, x); }
  HWY_INLINE void merge(const Total& other) { add(other.sum); }
};

// Calls `visit` with each tap's offset in two windows of the same shape.
template <class Visit>
HWY_INLINE void for_each_tap(const std::array<Loop, 3>& taps, const std::array<Loop, 3>& other,
                             const Visit& visit) {
  for (int64_t layer = 0; layer < taps[0].size; ++layer) {
    for (int64_t row = 0; row < taps[1].size; ++row) {
      for (int64_t column = 0; column < taps[2].size; ++column) {
        visit(layer * taps[0].from + row * taps[1].from + column * taps[2].from,
              layer * other[0].from + row * other[1].from + column * other[2].from);
      }
    }
  }
}

template <class T, bool kIsMaximum, int kStride>
struct PoolRow {
  using State = std::conditional_t<kIsMaximum, Extreme<T, true>, Total<T>>;

  const Pooling& pooling;
  T scale;
  const T* input;
  T* output;

  HWY_INLINE Vector<T> read(int64_t column, int64_t tap) const {
    const T* from = input + tap + column * kStride;
    return pinned(kStride == 1 ? load(from) : load_alternate<false>(from));
  }

  HWY_INLINE void write(int64_t column, const State& state) const {
    if constexpr (kIsMaximum) {
      store(state.result(), output + column);
    } else {
      const auto* scales = static_cast<const T*>(pooling.scales);
      store(hn::Mul(state.sum, scales ? load(scales + column) : splat(scale)), output + column);
    }
  }

  // The common small windows cost less than the upkeep of loops over them.
  template <int kHeight, int kWidth>
  HWY_INLINE State reduce_fixed(int64_t column) const {
    State state;
    state.start(read(column, 0));
    OPJURY_UNROLL
    for (int tap = 1; tap < kHeight * kWidth; ++tap) {
      state.add(
          read(column, tap / kWidth * pooling.taps[1].from + tap % kWidth * pooling.taps[2].from));
    }
    return state;
  }

  // Several vectors at once hide the latency of a long window.
  template <int kVectors>
  HWY_INLINE void pool_any(int64_t first, int64_t last) const {
    State states[kVectors];
    int64_t columns[kVectors];
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      states[v].start();
      columns[v] = std::min(first + v * kLanes<T>, last);
    }
    for_each_tap(pooling.taps, pooling.taps, [&](int64_t tap, int64_t /*same*/) HWY_ATTR {
      OPJURY_UNROLL
      for (int v = 0; v < kVectors; ++v) states[v].add(read(columns[v], tap));
    });
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) write(columns[v], states[v]);
  }
};

// A kWidth of 0 takes any window. The last vector of a row moves back to fit.
template <class T, bool kIsMaximum, int kStride, int kHeight, int kWidth>
void pool_rows(const Pooling& given) {
  // A copy cannot alias the output, so its fields may stay in registers.
  const Pooling pooling = given;
  const int64_t last = pooling.length - kLanes<T>;
  PoolRow<T, kIsMaximum, kStride> row{pooling, static_cast<T>(pooling.scale),
                                      static_cast<const T*>(pooling.input),
                                      static_cast<T*>(pooling.output)};
  for (int64_t left = pooling.rows.size; left > 0; --left) {
    int64_t column = 0;
    if constexpr (kWidth == 0) {
      // Long runs of each tap, as in a global average, are what prefetchers follow.
      if constexpr (!kIsMaximum && kStride == 1) {
        for (; column + 11 * kLanes<T> <= last; column += 12 * kLanes<T>) {
          row.template pool_any<12>(column, last);
        }
      }
      for (; column + kLanes<T> < last; column += 4 * kLanes<T>) {
        row.template pool_any<4>(column, last);
      }
      if (column < pooling.length) row.template pool_any<2>(column, last);
    } else {
      for (; column < last; column += kLanes<T>) {
        row.write(column, row.template reduce_fixed<kHeight, kWidth>(column));
      }
      row.write(last, row.template reduce_fixed<kHeight, kWidth>(last));
    }
    row.input += pooling.rows.from;
    row.output += pooling.rows.to;
  }
}

// For windows whose last taps step as the rows do. Walking along the rows, each line of a window is
// reduced once, and serves kWidth outputs.
template <class T, bool kIsMaximum, int kHeight, int kWidth>
void roll_rows(const Pooling& given) {
  using Row = PoolRow<T, kIsMaximum, 1>;
  const Pooling pooling = given;
  const int64_t last = pooling.length - kLanes<T>;
  for (int64_t next = 0; next < pooling.length; next += kLanes<T>) {
    const int64_t column = std::min(next, last);
    Row row{pooling, static_cast<T>(pooling.scale), static_cast<const T*>(pooling.input),
            static_cast<T*>(pooling.output)};
    typename Row::State lines[kWidth];
    OPJURY_UNROLL
    for (int i = 1; i < kWidth; ++i, row.input += pooling.rows.from) {
      lines[i] = row.template reduce_fixed<kHeight, 1>(column);
    }
    for (int64_t left = pooling.rows.size; left > 0; --left) {
      OPJURY_UNROLL
      for (int i = 1; i < kWidth; ++i) lines[i - 1] = lines[i];
      lines[kWidth - 1] = row.template reduce_fixed<kHeight, 1>(column);
      OPJURY_UNROLL
      for (int i = 1; i < kWidth; ++i) lines[0].merge(lines[i]);
      row.write(column, lines[0]);
      row.input += pooling.rows.from;
      row.output += pooling.rows.to;
    }
  }
}

template <class T, bool kIsMaximum, int kStride>
void pool_by_window(const Pooling& pooling) {
  const auto is = [&](int64_t height, int64_t width) {
    return pooling.taps[0].size == 1 && pooling.taps[1].size == height &&
           pooling.taps[2].size == width;
  };
  if (kStride == 1 && pooling.rows.from == pooling.taps[2].from && pooling.rows.size >= 4) {
    if (is(1, 3)) return roll_rows<T, kIsMaximum, 1, 3>(pooling);
    if (is(3, 3)) return roll_rows<T, kIsMaximum, 3, 3>(pooling);
    if (is(5, 5)) return roll_rows<T, kIsMaximum, 5, 5>(pooling);
  }
  if (is(1, 2)) return pool_rows<T, kIsMaximum, kStride, 1, 2>(pooling);
  if (is(1, 3)) return pool_rows<T, kIsMaximum, kStride, 1, 3>(pooling);
  if constexpr (kStride == 1) {
    if (is(2, 2)) return pool_rows<T, kIsMaximum, kStride, 2, 2>(pooling);
    if (is(3, 3)) return pool_rows<T, kIsMaximum, kStride, 3, 3>(pooling);
  }
  pool_rows<T, kIsMaximum, kStride, 0, 0>(pooling);
}

template <class T>
void pool(const Pooling& pooling) {
  static constexpr std::array kAverages = {pool_by_window<T, false, 1>,
                                           pool_by_window<T, false, 2>};
  static constexpr std::array kMaxima = {pool_by_window<T, true, 1>, pool_by_window<T, true, 2>};
  (pooling.is_maximum ? kMaxima : kAverages)[pooling.stride - 1](pooling);
}

// A window of only -infinity keeps the index of its first tap.
template <class T>
void pool_with_indices(const Pooling& pooling, const MaximumIndices& indices) {
  for (int64_t row = 0; row < pooling.rows.size; ++row) {
    const int64_t first_index = indices.first + row * indices.rows.from;
    for (int64_t next = 0; next < pooling.length; next += kLanes<T>) {
      const int64_t column = std::min(next, pooling.length - kLanes<T>);
      const T* input = static_cast<const T*>(pooling.input) + row * pooling.rows.from + column;
      auto best = splat(-std::numeric_limits<T>::infinity());
      auto best_index = splat(static_cast<T>(first_index));
      for_each_tap(pooling.taps, indices.taps, [&](int64_t tap, int64_t index) HWY_ATTR {
        const auto x = load(input + tap);
        const auto wins = hn::Or(hn::Gt(x, best), hn::IsNaN(x));
        best = hn::IfThenElse(wins, x, best);
        best_index = hn::IfThenElse(wins, splat(static_cast<T>(first_index + index)), best_index);
      });
      store(best, static_cast<T*>(pooling.output) + row * pooling.rows.to + column);
      store(best_index, static_cast<T*>(indices.output) + row * indices.rows.to + column);
    }
  }
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
