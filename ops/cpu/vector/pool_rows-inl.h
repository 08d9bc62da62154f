// The micro-kernel of separable pooling. primitives.h says what it computes.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// A kTaps other than 0 is the whole window, in one layer. So few taps cost less than a loop's
// upkeep.
template <class T, WindowOp kOp, int kStride, int kTaps>
HWY_INLINE void pool_vector(const RowPool& pool, const T* input, T* output, int64_t column) {
  const auto read = [&](int64_t offset) HWY_ATTR {
    const T* from = input + offset + column * kStride;
    return pinned(kStride == 1 ? load(from) : load_alternate<false>(from));
  };
  const auto one = splat(T{1});
  WindowState<T, kOp> state;
  if constexpr (kTaps == 0) {
    state.start();
    for (int64_t layer = 0; layer < pool.layers.size; ++layer) {
      for (int64_t tap = 0; tap < pool.taps.size; ++tap)
        state.add(read(layer * pool.layers.from + tap * pool.taps.from), one);
    }
  } else {
    state.start(read(0));
    OPJURY_UNROLL
    for (int tap = 1; tap < kTaps; ++tap) state.add(read(tap * pool.taps.from), one);
  }
  store(state.result(pool.scales ? load(static_cast<const T*>(pool.scales) + column) : one),
        output + column);
}

// The last vector of a row moves back to fit.
template <class T, WindowOp kOp, int kStride, int kTaps>
void pool_rows_as(const RowPool& given) {
  // A copy cannot alias the output, so its fields may stay in registers.
  const RowPool pool = given;
  const int64_t last = pool.length - kLanes<T>;
  const auto* input = static_cast<const T*>(pool.input);
  auto* output = static_cast<T*>(pool.output);
  for (int64_t row = 0; row < pool.rows.size; ++row) {
    for (int64_t column = 0; column < last; column += kLanes<T>)
      pool_vector<T, kOp, kStride, kTaps>(pool, input, output, column);
    pool_vector<T, kOp, kStride, kTaps>(pool, input, output, last);
    input += pool.rows.from;
    output += pool.rows.to;
  }
}

template <class T, WindowOp kOp, int kStride>
void pool_strided_rows(const RowPool& pool) {
  if (pool.layers.size == 1 && pool.taps.size == 2) return pool_rows_as<T, kOp, kStride, 2>(pool);
  if (pool.layers.size == 1 && pool.taps.size == 3) return pool_rows_as<T, kOp, kStride, 3>(pool);
  pool_rows_as<T, kOp, kStride, 0>(pool);
}

template <class T>
void pool_rows(WindowOp op, const RowPool& pool) {
  static constexpr std::array kAverages = {pool_strided_rows<T, WindowOp::average, 1>,
                                           pool_strided_rows<T, WindowOp::average, 2>};
  static constexpr std::array kMaxima = {pool_strided_rows<T, WindowOp::maximum, 1>,
                                         pool_strided_rows<T, WindowOp::maximum, 2>};
  (op == WindowOp::average ? kAverages : kMaxima)[pool.stride - 1](pool);
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
