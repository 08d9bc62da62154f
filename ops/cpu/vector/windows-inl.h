// The micro-kernel of pooling and of convolutions with few filters in a group. primitives.h says
// what it computes.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// A weight or a constant, if this operation has any.
template <bool kIsUsed, class T>
HWY_INLINE Vector<T> load_operand(const Windows& windows, const T* value) {
  if (!kIsUsed) return splat(T{0});
  return windows.is_uniform ? splat(*value) : load(value);
}

// One vector of columns of one filter.
template <class T>
struct Columns {
  const T* input;
  T* output;
  const T* weights;
  const T* constants;

  HWY_INLINE Columns moved(const Windows& windows, int64_t column) const {
    // A vector that would pass the end of the row moves back, and computes some outputs again.
    column = std::min(column, windows.length - kLanes<T>);
    const int64_t operand = windows.is_uniform ? 0 : column;
    return {input + column, output + column, weights + operand, constants + operand};
  }
};

// Adds kTaps neighbouring taps of a chain. Each row of input is loaded once for all of them.
template <int kTaps, class T, WindowOp kOp, int kRows>
HWY_INLINE void add_chained_taps(const Windows& windows, const T*& input, const T*& weight,
                                 WindowState<T, kOp> (&states)[kRows]) {
  Vector<T> weights[kTaps];
  OPJURY_UNROLL
  for (int t = 0; t < kTaps; ++t) {
    weights[t] = load_operand<kOp == WindowOp::convolve>(windows, weight);
    weight = pinned(weight + windows.chain.to);
  }
  const T* row = input;
  OPJURY_UNROLL
  for (int i = 0; i < kRows + kTaps - 1; ++i) {
    const auto x = pinned(load(row));
    row = pinned(row + windows.rows.from);
    if (i == kTaps - 1) input = row;
    OPJURY_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      if (i - t >= 0 && i - t < kRows) states[i - t].add(x, weights[t]);
    }
  }
}

// kRows rows by one vector at a time.
template <class T, WindowOp kOp, int kRows>
void slide_rows(const Windows& windows, const Columns<T>& first) {
  for (int64_t column = 0; column < windows.length; column += kLanes<T>) {
    const Columns<T> columns = first.moved(windows, column);
    WindowState<T, kOp> states[kRows];
    OPJURY_UNROLL
    for (auto& state : states) state.start();
    for (const Offsets& tap : windows.taps) {
      const T* input = columns.input + tap.from;
      const T* weight = columns.weights + tap.to;
      int64_t left = windows.chain.size;
      for (; left >= 3; left -= 3) add_chained_taps<3>(windows, input, weight, states);
      if (left == 2) add_chained_taps<2>(windows, input, weight, states);
      if (left == 1) add_chained_taps<1>(windows, input, weight, states);
    }
    T* output = columns.output;
    const int64_t output_pitch = windows.rows.to;
    const auto constants = load_operand<kOp != WindowOp::maximum>(windows, columns.constants);
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      store(states[r].result(constants), output);
      output = pinned(output + output_pitch);
    }
  }
}

// One row by several vectors at a time, for strips too short to hide the latency otherwise.
template <class T, WindowOp kOp>
HWY_INLINE void slide_row(const Windows& windows, const Columns<T>& first) {
  constexpr int kVectors = 4;
  for (int64_t column = 0; column < windows.length; column += kVectors * kLanes<T>) {
    Columns<T> columns[kVectors];
    WindowState<T, kOp> states[kVectors];
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      columns[v] = first.moved(windows, column + v * kLanes<T>);
      states[v].start();
    }
    for (Offsets tap : windows.taps) {
      for (int64_t i = 0; i < windows.chain.size; ++i, tap = windows.chain.after(1, tap)) {
        OPJURY_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          states[v].add(
              pinned(load(columns[v].input + tap.from)),
              load_operand<kOp == WindowOp::convolve>(windows, columns[v].weights + tap.to));
        }
      }
    }
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      store(states[v].result(load_operand<kOp != WindowOp::maximum>(windows, columns[v].constants)),
            columns[v].output);
    }
  }
}

template <class T, WindowOp kOp>
void slide_each_row(const Windows& windows, const Columns<T>& first) {
  Columns<T> row = first;
  for (int64_t i = 0; i < windows.rows.size;
       ++i, row.input += windows.rows.from, row.output += windows.rows.to)
    slide_row<T, kOp>(windows, row);
}

template <class T, WindowOp kOp>
void slide_strips(const Windows& windows) {
  // A maximum takes two registers for each row.
  constexpr int kMostRows = kOp == WindowOp::maximum && kRegisters < 32 ? 6 : 8;
  constexpr int kLeastRows = 3;
  static constexpr auto kByHeight = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{slide_rows<T, kOp, kLeastRows + kIndex>...};
  }
  (std::make_integer_sequence<int, kMostRows - kLeastRows + 1>());

  const int64_t rows = windows.rows.size;
  // Rows that share neither weights nor inputs are best read in the order of memory.
  const bool shares_loads = kOp == WindowOp::convolve || windows.chain.size >= 3;
  const bool goes_by_row =
      rows < kLeastRows || (!shares_loads && windows.length % (4 * kLanes<T>) == 0);
  const int64_t tiles = goes_by_row ? 1 : divide_up(rows, kMostRows);
  const int64_t least_height = rows / tiles;
  const int64_t taller_tiles = rows % tiles;
  for (const Offsets& strip : windows.strips) {
    for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
      const int64_t height = least_height + (tile < taller_tiles ? 1 : 0);
      const auto slide_tile = goes_by_row ? slide_each_row<T, kOp> : kByHeight[height - kLeastRows];
      const Offsets start = windows.rows.after(row, strip);
      for (int64_t i = 0; i < windows.filters.size; ++i) {
        const Offsets filter = windows.filters.after(i, {0, start.to});
        slide_tile(windows, {static_cast<const T*>(windows.input) + start.from,
                             static_cast<T*>(windows.output) + filter.to,
                             static_cast<const T*>(windows.weights) + filter.from,
                             static_cast<const T*>(windows.constants) + filter.from});
      }
      row += height;
    }
  }
}

template <class T>
void slide(WindowOp op, const Windows& windows) {
  static constexpr std::array kByOp = {slide_strips<T, WindowOp::convolve>,
                                       slide_strips<T, WindowOp::average>,
                                       slide_strips<T, WindowOp::maximum>};
  kByOp[static_cast<size_t>(op)](windows);
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
