// The micro-kernel of pooling and depthwise conv. primitives.h says what it computes.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// One vector of windows, as their taps arrive.
template <class T, WindowOp kOp>
struct WindowState {
  Vector<T> sum;

  HWY_INLINE void start(const T* constant) {
    sum = kOp == WindowOp::convolve ? load(constant) : splat(T{0});
  }
  HWY_INLINE void add(Vector<T> x, const T* weight) {
    sum = kOp == WindowOp::convolve ? hn::MulAdd(x, load(weight), sum) : hn::Add(sum, x);
  }
  HWY_INLINE Vector<T> result(const T* constant) const {
    return kOp == WindowOp::convolve ? sum : hn::Mul(sum, load(constant));
  }
};

template <class T>
struct WindowState<T, WindowOp::maximum> {
  Extreme<T, true> maximum;

  HWY_INLINE void start(const T* /*constant*/) { maximum.start(); }
  HWY_INLINE void add(Vector<T> x, const T* /*weight*/) { maximum.add(x); }
  HWY_INLINE Vector<T> result(const T* /*constant*/) const { return maximum.result(); }
};

// A vector that would pass the end of the row moves back, and computes some outputs again.
template <class T, WindowOp kOp, int kRows, int kVectors>
HWY_INLINE void slide_tile(const Windows& windows, int64_t row, int64_t column) {
  const auto* constants = static_cast<const T*>(windows.constants);
  const auto* weights = static_cast<const T*>(windows.weights);
  WindowState<T, kOp> states[kRows][kVectors];
  int64_t columns[kVectors];
  int64_t operands[kVectors];
  OPJURY_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    columns[v] = std::min(column + v * kLanes<T>, windows.length - kLanes<T>);
    operands[v] = windows.is_uniform || kOp == WindowOp::maximum ? 0 : columns[v];
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) states[r][v].start(constants + operands[v]);
  }
  for (const Offsets& tap : windows.taps) {
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const T* input = static_cast<const T*>(windows.input) + columns[v] + tap.from;
      const T* weight = kOp == WindowOp::convolve ? weights + operands[v] + tap.to : nullptr;
      OPJURY_UNROLL
      for (int r = 0; r < kRows; ++r)
        states[r][v].add(load(input + windows.input_rows[row + r]), weight);
    }
  }
  OPJURY_UNROLL
  for (int r = 0; r < kRows; ++r) {
    T* output = static_cast<T*>(windows.output) + windows.output_rows[row + r];
    OPJURY_UNROLL
    for (int v = 0; v < kVectors; ++v)
      store(states[r][v].result(constants + operands[v]), output + columns[v]);
  }
}

template <class T, WindowOp kOp>
void slide(const Windows& given) {
  // A copy cannot alias the output, so its fields may stay in registers.
  const Windows windows = given;
  constexpr int kRows = kOp == WindowOp::maximum ? kRegisters / 8 : 4;
  int64_t row = 0;
  for (; row + kRows <= windows.rows; row += kRows) {
    int64_t column = 0;
    for (; column + kLanes<T> < windows.length; column += 2 * kLanes<T>) {
      slide_tile<T, kOp, kRows, 2>(windows, row, column);
    }
    if (column < windows.length) slide_tile<T, kOp, kRows, 1>(windows, row, column);
  }
  for (; row < windows.rows; ++row) {
    for (int64_t column = 0; column < windows.length; column += 4 * kLanes<T>) {
      slide_tile<T, kOp, 1, 4>(windows, row, column);
    }
  }
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
