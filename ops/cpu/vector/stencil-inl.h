// The micro-kernels of convolutions with few filters in a group. primitives.h says what they
// compute.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// Pixels that are a power of two apart share few sets of the cache, and neighbouring vectors spread
// over more of them. It takes 32 registers to work on two at once.
constexpr int kVectorsAtOnce = kRegisters == 32 ? 2 : 1;

template <class T>
HWY_INLINE Vector<T> load_weight(const Stencil& stencil, const T* weight, int vector = 0) {
  return stencil.is_uniform ? splat(*weight) : load(weight + vector * kLanes<T>);
}

// One vector of columns of one filter, from one row of a strip on. Images of a narrower type are
// converted in registers.
template <class T, class Stored>
struct Columns {
  const Stored* input;
  Stored* output;
  const T* weights;

  HWY_INLINE static Columns of(const Stencil& stencil, Offsets row, int64_t filter) {
    return {static_cast<const Stored*>(stencil.input) + row.from,
            static_cast<Stored*>(stencil.output) + row.to + filter * stencil.filters.to,
            static_cast<const T*>(stencil.weights) + filter * stencil.filters.from};
  }

  HWY_INLINE Columns moved(const Stencil& stencil, int64_t column) const {
    // A vector that would pass the end of the row moves back, and computes some outputs again.
    column = std::min(column, stencil.length - kLanes<T>);
    return {input + column, output + column, weights + (stencil.is_uniform ? 0 : column)};
  }
};

// Adds kTaps neighbouring taps of every chain, and moves `columns` past them. Each row of input is
// loaded once for all of them. `step` is how far along the strip the first of those rows is.
template <int kTaps, bool kIsClipped, class T, class Stored, int kVectors, int kRows>
HWY_INLINE void add_chained_taps(const Stencil& stencil, Columns<T, Stored>& columns, int64_t step,
                                 Vector<T> (&sums)[kVectors][kRows]) {
  const int64_t pitch = stencil.rows.from;
  const auto rows_before = [&](int64_t end) {
    return (1U << std::clamp<int64_t>(end - step, 0, kRows + kTaps)) - 1;
  };
  uint32_t inside = rows_before(stencil.inside.end) & ~rows_before(stencil.inside.begin);
  for (const Offsets& tap : stencil.taps) {
    const T* weight = pinned(columns.weights + tap.to);
    Vector<T> weights[kVectors][kTaps];
    OPJURY_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      OPJURY_UNROLL
      for (int v = 0; v < kVectors; ++v)
        weights[v][t] = load_weight(stencil, weight + t * stencil.chain.to, v);
    }
    const Stored* input = columns.input + tap.from;
    // Else each bit would be tested ahead of the loop, and kept on the stack.
    if (kIsClipped) asm volatile("" : "+r"(inside));
    OPJURY_UNROLL
    for (int i = 0; i < kRows + kTaps - 1; ++i) {
      input = pinned(i == 0 ? input : input + pitch);
      if (kIsClipped && HWY_UNLIKELY((inside & 1U << i) == 0)) continue;
      OPJURY_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const auto x = pinned(load_as<T>(input + v * kLanes<T>));
        OPJURY_UNROLL
        for (int t = 0; t < kTaps; ++t) {
          if (i >= t && i - t < kRows)
            sums[v][i - t] = hn::MulAdd(x, weights[v][t], sums[v][i - t]);
        }
      }
    }
  }
  columns.input += kTaps * pitch;
  columns.weights += kTaps * stencil.chain.to;
}

// kRows rows by kVectors vectors at a time. A chain is taken in threes, but for a last 4 or 5.
template <int kRows, int kVectors, class T, class Stored>
HWY_INLINE void convolve_columns(const Stencil& stencil, const Columns<T, Stored>& first,
                                 int64_t row, Range span, Lookahead& ahead) {
  const int64_t size = stencil.chain.size;
  const int64_t rest = size < 3 ? size : size % 3 == 0 ? 0 : size % 3 + 3;
  const int64_t last_step = row + size - rest;
  const bool is_clipped = row < stencil.inside.begin || row + kRows + size - 1 > stencil.inside.end;
  for (int64_t column = span.begin; column < span.end; column += kVectors * kLanes<T>) {
    // With two vectors, this burst of fetches would delay the loads that come after it.
    if constexpr (kVectors == 1) {
      for (Stream& stream : ahead) {
        for (int64_t i = 0; i < kRows * stream.step_bytes; i += 64) prefetch_to_l2(stream.next + i);
        stream.next += kRows * stream.step_bytes;
      }
    }
    Columns<T, Stored> columns = first.moved(stencil, column);
    Vector<T> sums[kVectors][kRows];
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const auto bias = load_weight(stencil, columns.weights + stencil.bias, v);
      OPJURY_UNROLL
      for (int r = 0; r < kRows; ++r) sums[v][r] = bias;
    }
    for (int64_t step = row; step < last_step; step += 3) {
      if (is_clipped) {
        add_chained_taps<3, true>(stencil, columns, step, sums);
      } else {
        add_chained_taps<3, false>(stencil, columns, step, sums);
      }
    }
    switch (rest) {
      case 1: add_chained_taps<1, false>(stencil, columns, last_step, sums); break;
      case 2: add_chained_taps<2, true>(stencil, columns, last_step, sums); break;
      case 4: add_chained_taps<4, true>(stencil, columns, last_step, sums); break;
      case 5: add_chained_taps<5, true>(stencil, columns, last_step, sums); break;
      default: break;
    }
    const int64_t pitch = stencil.rows.to;
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      OPJURY_UNROLL
      for (int v = 0; v < kVectors; ++v) store_as(sums[v][r], columns.output + v * kLanes<T>);
      columns.output = pinned(columns.output + pitch);
    }
  }
}

// The columns that whole sets of neighbouring vectors cover.
template <class T>
HWY_INLINE int64_t columns_with_neighbours(const Stencil& stencil) {
  return kVectorsAtOnce == 1 ? 0 : stencil.length - stencil.length % (kVectorsAtOnce * kLanes<T>);
}

template <class T, class Stored, int kRows>
void convolve_rows(const Stencil& stencil, const Columns<T, Stored>& first, int64_t row,
                   Lookahead& ahead) {
  const int64_t split = columns_with_neighbours<T>(stencil);
  convolve_columns<kRows, kVectorsAtOnce>(stencil, first, row, {0, split}, ahead);
  convolve_columns<kRows, 1>(stencil, first, row, {split, stencil.length}, ahead);
}

// One row by several vectors at a time, for strips too short to hide the latency otherwise.
template <class T, class Stored>
void convolve_row(const Stencil& stencil, const Columns<T, Stored>& first, int64_t row,
                  Lookahead& /*ahead*/) {
  constexpr int kVectors = 4;
  const Range chained{std::max<int64_t>(stencil.inside.begin - row, 0),
                      std::min(stencil.inside.end - row, stencil.chain.size)};
  for (int64_t column = 0; column < stencil.length; column += kVectors * kLanes<T>) {
    Columns<T, Stored> columns[kVectors];
    Vector<T> sums[kVectors];
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      columns[v] = first.moved(stencil, column + v * kLanes<T>);
      sums[v] = load_weight(stencil, columns[v].weights + stencil.bias);
    }
    for (const Offsets& first_tap : stencil.taps) {
      for (int64_t i = chained.begin; i < chained.end; ++i) {
        const Offsets tap = stencil.chain.after(i, first_tap);
        OPJURY_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[v] = hn::MulAdd(load_as<T>(columns[v].input + tap.from),
                               load_weight(stencil, columns[v].weights + tap.to), sums[v]);
        }
      }
    }
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) store_as(sums[v], columns[v].output);
  }
}

// Cuts each strip into tiles of nearly equal height.
template <class T, class Stored>
void convolve_tiles(const Stencil& stencil, Lookahead ahead) {
  static constexpr std::array<
      void (*)(const Stencil&, const Columns<T, Stored>&, int64_t, Lookahead&), 9>
      kByHeight = {nullptr,
                   convolve_row<T, Stored>,
                   nullptr,
                   convolve_rows<T, Stored, 3>,
                   convolve_rows<T, Stored, 4>,
                   convolve_rows<T, Stored, 5>,
                   convolve_rows<T, Stored, 6>,
                   convolve_rows<T, Stored, 7>,
                   convolve_rows<T, Stored, 8>};
  const int64_t rows = stencil.rows.size;
  const int64_t tiles = rows < 3 ? rows : divide_up(rows, kByHeight.size() - 1);
  const int64_t least_height = rows / tiles;
  const int64_t taller_tiles = rows % tiles;
  for (const Offsets& strip : stencil.strips) {
    for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
      const int64_t height = least_height + (tile < taller_tiles ? 1 : 0);
      const Offsets start = stencil.rows.after(row, strip);
      for (int64_t filter = 0; filter < stencil.filters.size; ++filter) {
        kByHeight[height](stencil, Columns<T, Stored>::of(stencil, start, filter), row, ahead);
      }
      row += height;
    }
  }
}

// Walks a whole strip with a square window's weights in registers. After each step, sums[t] holds
// the first t + 1 links of the chains for the row that is t steps back.
template <int kSide, int kVectors, class T, class Stored>
HWY_INLINE void roll_window(const Stencil& stencil, Columns<T, Stored> columns, Lookahead& ahead) {
  const Loop rows = stencil.rows;
  const Range inside = stencil.inside;
  Vector<T> bias[kVectors];
  Vector<T> weights[kVectors][kSide][kSide];
  Vector<T> sums[kVectors][kSide];
  int64_t taps[kSide];
  OPJURY_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    bias[v] = load_weight(stencil, columns.weights + stencil.bias, v);
    OPJURY_UNROLL
    for (int c = 0; c < kSide; ++c) {
      sums[v][c] = bias[v];
      taps[c] = stencil.taps[c].from;
      OPJURY_UNROLL
      for (int t = 0; t < kSide; ++t) {
        weights[v][c][t] =
            load_weight(stencil, columns.weights + stencil.chain.after(t, stencil.taps[c]).to, v);
      }
    }
  }
  const auto step = [&](bool reads, bool writes) OPJURY_INLINE_LAMBDA {
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      OPJURY_UNROLL
      for (int t = kSide - 1; t >= 0; --t) sums[v][t] = t == 0 ? bias[v] : sums[v][t - 1];
      if (!reads) continue;
      OPJURY_UNROLL
      for (int c = 0; c < kSide; ++c) {
        const auto x = pinned(load_as<T>(columns.input + taps[c] + v * kLanes<T>));
        OPJURY_UNROLL
        for (int t = kSide - 1; t >= 0; --t)
          sums[v][t] = hn::MulAdd(x, weights[v][c][t], sums[v][t]);
      }
    }
    columns.input = pinned(columns.input + rows.from);
    if (!writes) return;
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      store_as(sums[v][kSide - 1], columns.output + v * kLanes<T>);
      prefetch_to_l2(ahead[0].next += ahead[0].step_bytes);
      prefetch_to_l2(ahead[1].next += ahead[1].step_bytes);
    }
    columns.output += rows.to;
  };
  const auto edge_step = [&](int64_t i) OPJURY_INLINE_LAMBDA {
    step(i >= inside.begin && i < inside.end, i >= kSide - 1);
  };
  const int64_t steps = rows.size + kSide - 1;
  int64_t i = 0;
  for (; i < std::max<int64_t>(inside.begin, kSide - 1); ++i) edge_step(i);
  for (; i < inside.end; ++i) step(true, true);
  for (; i < steps; ++i) edge_step(i);
}

template <class T, class Stored, int kSide>
void convolve_squares(const Stencil& stencil, const Lookahead& lookahead) {
  Lookahead ahead = lookahead;
  for (const Offsets& strip : stencil.strips) {
    for (int64_t filter = 0; filter < stencil.filters.size; ++filter) {
      const auto first = Columns<T, Stored>::of(stencil, strip, filter);
      int64_t column = 0;
      // A larger window's weights fill the registers.
      if constexpr (kSide == 3) {
        for (; column < columns_with_neighbours<T>(stencil); column += kVectorsAtOnce * kLanes<T>)
          roll_window<kSide, kVectorsAtOnce>(stencil, first.moved(stencil, column), ahead);
      }
      for (; column < stencil.length; column += kLanes<T>)
        roll_window<kSide, 1>(stencil, first.moved(stencil, column), ahead);
    }
  }
}

template <class T, class Stored>
void convolve(const Stencil& stencil, const Lookahead& lookahead) {
  const auto is_square = [&](int64_t side) {
    return stencil.chain.size == side && std::ssize(stencil.taps) == side &&
           stencil.rows.size >= 3 * side;
  };
  if (is_square(3)) return convolve_squares<T, Stored, 3>(stencil, lookahead);
  if constexpr (kRegisters == 32) {
    if (is_square(5)) return convolve_squares<T, Stored, 5>(stencil, lookahead);
  }
  convolve_tiles<T, Stored>(stencil, lookahead);
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
