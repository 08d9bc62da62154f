// The micro-kernel of convolutions with few filters in a group. primitives.h says what it computes.

namespace opjury::ops::cpu::HWY_NAMESPACE {

template <class T>
HWY_INLINE Vector<T> load_weight(const Stencil& stencil, const T* weight) {
  return stencil.is_uniform ? splat(*weight) : load(weight);
}

// One vector of columns of one filter.
template <class T>
struct Columns {
  const T* input;
  T* output;
  const T* weights;

  HWY_INLINE Columns moved(const Stencil& stencil, int64_t column) const {
    // A vector that would pass the end of the row moves back, and computes some outputs again.
    column = std::min(column, stencil.length - kLanes<T>);
    return {input + column, output + column, weights + (stencil.is_uniform ? 0 : column)};
  }
};

// Adds kTaps neighbouring taps of every chain, and moves `columns` past them. Each row of input is
// loaded once for all of them.
template <int kTaps, class T, int kRows>
HWY_INLINE void add_chained_taps(const Stencil& stencil, Columns<T>& columns,
                                 Vector<T> (&sums)[kRows]) {
  const int64_t pitch = stencil.rows.from;
  for (const Offsets& tap : stencil.taps) {
    const T* weight = pinned(columns.weights + tap.to);
    Vector<T> weights[kTaps];
    OPJURY_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      weights[t] = load_weight(stencil, weight + t * stencil.chain.to);
    }
    const T* input = columns.input + tap.from;
    OPJURY_UNROLL
    for (int i = 0; i < kRows + kTaps - 1; ++i) {
      input = pinned(i == 0 ? input : input + pitch);
      const auto x = pinned(load(input));
      OPJURY_UNROLL
      for (int t = 0; t < kTaps; ++t) {
        if (i - t >= 0 && i - t < kRows) sums[i - t] = hn::MulAdd(x, weights[t], sums[i - t]);
      }
    }
  }
  columns.input += kTaps * pitch;
  columns.weights += kTaps * stencil.chain.to;
}

// kRows rows by one vector at a time.
template <class T, int kRows>
void convolve_rows(const Stencil& stencil, const Columns<T>& first) {
  for (int64_t column = 0; column < stencil.length; column += kLanes<T>) {
    Columns<T> columns = first.moved(stencil, column);
    const auto bias = load_weight(stencil, columns.weights + stencil.bias);
    Vector<T> sums[kRows];
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r] = bias;
    int64_t left = stencil.chain.size;
    for (; left >= 3; left -= 3) add_chained_taps<3>(stencil, columns, sums);
    if (left == 2) add_chained_taps<2>(stencil, columns, sums);
    if (left == 1) add_chained_taps<1>(stencil, columns, sums);
    const int64_t pitch = stencil.rows.to;
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      store(sums[r], columns.output);
      columns.output = pinned(columns.output + pitch);
    }
  }
}

// One row by several vectors at a time, for strips too short to hide the latency otherwise.
template <class T>
void convolve_row(const Stencil& stencil, const Columns<T>& first) {
  constexpr int kVectors = 4;
  for (int64_t column = 0; column < stencil.length; column += kVectors * kLanes<T>) {
    Columns<T> columns[kVectors];
    Vector<T> sums[kVectors];
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      columns[v] = first.moved(stencil, column + v * kLanes<T>);
      sums[v] = load_weight(stencil, columns[v].weights + stencil.bias);
    }
    for (Offsets tap : stencil.taps) {
      for (int64_t i = 0; i < stencil.chain.size; ++i, tap = stencil.chain.after(1, tap)) {
        OPJURY_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[v] = hn::MulAdd(load(columns[v].input + tap.from),
                               load_weight(stencil, columns[v].weights + tap.to), sums[v]);
        }
      }
    }
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) store(sums[v], columns[v].output);
  }
}

// Cuts each strip into tiles of nearly equal height.
template <class T>
void convolve(const Stencil& stencil) {
  static constexpr std::array<void (*)(const Stencil&, const Columns<T>&), 9> kByHeight = {
      nullptr,
      convolve_row<T>,
      nullptr,
      convolve_rows<T, 3>,
      convolve_rows<T, 4>,
      convolve_rows<T, 5>,
      convolve_rows<T, 6>,
      convolve_rows<T, 7>,
      convolve_rows<T, 8>};
  const int64_t rows = stencil.rows.size;
  const int64_t tiles = rows < 3 ? rows : divide_up(rows, kByHeight.size() - 1);
  const int64_t least_height = rows / tiles;
  const int64_t taller_tiles = rows % tiles;
  for (Offsets start : stencil.strips) {
    for (int64_t tile = 0; tile < tiles; ++tile) {
      const int64_t height = least_height + (tile < taller_tiles ? 1 : 0);
      for (int64_t i = 0; i < stencil.filters.size; ++i) {
        const Offsets filter = stencil.filters.after(i, {0, start.to});
        kByHeight[height](stencil, {static_cast<const T*>(stencil.input) + start.from,
                                    static_cast<T*>(stencil.output) + filter.to,
                                    static_cast<const T*>(stencil.weights) + filter.from});
      }
      start = stencil.rows.after(height, start);
    }
  }
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
