// Reductions of contiguous rows.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// Independent accumulators, to hide the latency of each.
constexpr int kChains = 4;

// Calls `step(chain, a, b)` on each kCount elements of two rows, the last of them padded.
template <int64_t kCount, class T, class Step>
HWY_INLINE void fold_rows(const T* a, const T* b, int64_t count, T padding, const Step& step) {
  int64_t i = 0;
  for (; i + kChains * kCount <= count; i += kChains * kCount) {
    step(0, a + i, b + i);
    step(1, a + i + kCount, b + i + kCount);
    step(2, a + i + 2 * kCount, b + i + 2 * kCount);
    step(3, a + i + 3 * kCount, b + i + 3 * kCount);
  }
  for (; i + kCount <= count; i += kCount) step(0, a + i, b + i);
  if (i >= count) return;
  step(1, padded<kCount>(a + i, count - i, padding).data(),
       padded<kCount>(b + i, count - i, padding).data());
}

template <class T>
struct Sums {
  Vector<T> chains[kChains];

  HWY_INLINE Sums() { chains[0] = chains[1] = chains[2] = chains[3] = splat(T{0}); }
  HWY_INLINE void add(int chain, Vector<T> x) { chains[chain] = hn::Add(chains[chain], x); }
  HWY_INLINE void add_product(int chain, Vector<T> a, Vector<T> b) {
    chains[chain] = hn::MulAdd(a, b, chains[chain]);
  }
  HWY_INLINE T total() const {
    return sum_of_lanes<T>(hn::Add(hn::Add(chains[0], chains[1]), hn::Add(chains[2], chains[3])));
  }
};

template <class T>
double dot(const void* a_row, const void* b_row, int64_t count) {
  Sums<T> sums;
  fold_rows<kLanes<T>>(static_cast<const T*>(a_row), static_cast<const T*>(b_row), count, T{0},
                       [&](int chain, const T* a, const T* b)
                           HWY_ATTR { sums.add_product(chain, load(a), load(b)); });
  return sums.total();
}

// The first vector of a row counts only the elements that the whole vectors after it leave.
template <class T, class Stored, int kRows, int kColumns>
HWY_INLINE void dot_tile(const void* const* rows, const T* b, int64_t count, T* results) {
  Vector<T> sums[kRows][kColumns];
  const auto for_each_product = [&](int64_t i, const auto& add) OPJURY_INLINE_LAMBDA {
    OPJURY_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const auto x = pinned(load_as<T>(static_cast<const Stored*>(rows[r]) + i));
      OPJURY_UNROLL
      for (int c = 0; c < kColumns; ++c) sums[r][c] = add(x, load(b + c * count + i), r, c);
    }
  };
  const int64_t head = (count - 1) % kLanes<T> + 1;
  for_each_product(0, [&](Vector<T> x, Vector<T> y, int, int) HWY_ATTR {
    return hn::IfThenElseZero(hn::FirstN(Tag<T>(), head), hn::Mul(x, y));
  });
  for (int64_t i = head; i < count; i += kLanes<T>) {
    for_each_product(i, [&](Vector<T> x, Vector<T> y, int r, int c)
                            HWY_ATTR { return hn::MulAdd(x, y, sums[r][c]); });
  }
  OPJURY_UNROLL
  for (int i = 0; i < kRows * kColumns; ++i) {
    results[i] = sum_of_lanes<T>(sums[i / kColumns][i % kColumns]);
  }
}

template <class T, class Stored, int kColumns>
void dot_columns(const void* const* rows, const T* b, int64_t count, T* sums) {
  // Half of the registers hold sums.
  constexpr int kRows = 2 * kDotRows * kColumns <= kRegisters ? kDotRows : kDotRows / 2;
  for (int r = 0; r < kDotRows; r += kRows) {
    dot_tile<T, Stored, kRows, kColumns>(rows + r, b, count, sums + r * kColumns);
  }
}

template <class T, class Stored>
void dot_rows(std::span<const void* const, kDotRows> rows, const void* b, int64_t columns,
              int64_t count, void* sums) {
  static constexpr std::array<decltype(&dot_columns<T, Stored, 1>), kMostDotColumns> kByColumns = {
      dot_columns<T, Stored, 1>, dot_columns<T, Stored, 2>, dot_columns<T, Stored, 3>,
      dot_columns<T, Stored, 4>};
  kByColumns[columns - 1](rows.data(), static_cast<const T*>(b), count, static_cast<T*>(sums));
}

template <int kRuns, class Stored>
HWY_INLINE void add_runs(const Stored* run, int64_t pitch, const float* scales, int64_t count,
                         float* sums) {
  Vector<float> factors[kRuns];
  OPJURY_UNROLL
  for (int k = 0; k < kRuns; ++k) factors[k] = splat(scales[k]);
  for (int64_t i = 0; i < count; i += kLanes<float>) {
    auto sum = load(sums + i);
    OPJURY_UNROLL
    for (int k = 0; k < kRuns; ++k)
      sum = hn::MulAdd(load_as<float>(run + k * pitch + i), factors[k], sum);
    store(sum, sums + i);
  }
}

template <class Stored>
void add_scaled(const void* runs, int64_t pitch, std::span<const float> scales, int64_t count,
                float* sums) {
  const auto* run = static_cast<const Stored*>(runs);
  if (scales.size() == kScaledRuns)
    return add_runs<kScaledRuns>(run, pitch, scales.data(), count, sums);
  for (size_t k = 0; k < scales.size(); ++k)
    add_runs<1>(run + k * pitch, 0, &scales[k], count, sums);
}

template <class T>
std::complex<double> complex_dot(const void* a_row, const void* b_row, int64_t count) {
  Sums<T> real;
  Sums<T> imaginary;
  const auto step = [&](int chain, const T* a, const T* b) HWY_ATTR {
    Vector<T> parts[4];
    auto& [a_real, a_imaginary, b_real, b_imaginary] = parts;
    hn::LoadInterleaved2(Tag<T>(), a, a_real, a_imaginary);
    hn::LoadInterleaved2(Tag<T>(), b, b_real, b_imaginary);
    real.add_product(chain, a_real, b_real);
    real.add_product(chain, hn::Neg(a_imaginary), b_imaginary);
    imaginary.add_product(chain, a_real, b_imaginary);
    imaginary.add_product(chain, a_imaginary, b_real);
  };
  fold_rows<2 * kLanes<T>>(static_cast<const T*>(a_row), static_cast<const T*>(b_row), 2 * count,
                           T{0}, step);
  return {real.total(), imaginary.total()};
}

// The first vector of a row counts only the elements that the whole vectors after it leave.
template <class T>
void sum_rows(const void* from, void* to, Loop rows, int64_t count, double scale) {
  const int64_t head = (count - 1) % kLanes<T> + 1;
  const auto in_head = hn::FirstN(Tag<T>(), head);
  for (int64_t i = 0; i < rows.size; ++i) {
    const T* row = static_cast<const T*>(from) + i * rows.from;
    auto first = hn::IfThenElseZero(in_head, load(row));
    auto second = splat(T{0});
    // Two chains of sums, which swap places.
    for (int64_t j = head; j < count; j += kLanes<T>) {
      const auto sum = hn::Add(first, load(row + j));
      first = second;
      second = sum;
    }
    static_cast<T*>(to)[i * rows.to] =
        sum_of_lanes<T>(hn::Add(first, second)) * static_cast<T>(scale);
  }
}

template <class T, bool kIsMaximum>
T extreme_of_row(const T* row, int64_t count) {
  Extreme<T, kIsMaximum> chains[kChains];
  chains[0].start();
  chains[1] = chains[2] = chains[3] = chains[0];
  fold_rows<kLanes<T>>(row, row, count, row[0], [&](int chain, const T* x, const T*) HWY_ATTR {
    chains[chain].add(pinned(load(x)));
  });
  chains[0].add(chains[1].result());
  chains[2].add(chains[3].result());
  chains[0].add(chains[2].result());
  const auto best = chains[0].result();
  if (!hn::AllFalse(Tag<T>(), hn::IsNaN(best))) return std::numeric_limits<T>::quiet_NaN();
  return hn::GetLane(kIsMaximum ? hn::MaxOfLanes(Tag<T>(), best) : hn::MinOfLanes(Tag<T>(), best));
}

template <class T>
void extreme(bool is_maximum, const void* from, int64_t count, void* result) {
  const auto of_row = is_maximum ? extreme_of_row<T, true> : extreme_of_row<T, false>;
  *static_cast<T*>(result) = of_row(static_cast<const T*>(from), count);
}

inline Moments row_moments(const double* row, int64_t count, double centre) {
  Sums<double> sums;
  Sums<double> squares;
  fold_rows<kLanes<double>>(row, row, count, centre,
                            [&](int chain, const double* x, const double*) HWY_ATTR {
                              const auto deviation = hn::Sub(load(x), splat(centre));
                              sums.add(chain, deviation);
                              squares.add_product(chain, deviation, deviation);
                            });
  return {sums.total(), squares.total()};
}

inline void add_moments(const double* row, int64_t count, const double* centres, double* sums,
                        double* squares) {
  const auto step = [&](auto d, int64_t i) HWY_ATTR {
    const auto deviation = hn::Sub(hn::LoadU(d, row + i), hn::LoadU(d, centres + i));
    hn::StoreU(hn::Add(deviation, hn::LoadU(d, sums + i)), d, sums + i);
    hn::StoreU(hn::MulAdd(deviation, deviation, hn::LoadU(d, squares + i)), d, squares + i);
  };
  int64_t i = 0;
  for (; i + kLanes<double> <= count; i += kLanes<double>) step(Tag<double>(), i);
  for (; i < count; ++i) step(hn::CappedTag<double, 1>(), i);
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
