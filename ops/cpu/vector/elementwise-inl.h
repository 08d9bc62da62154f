// Activations and absolute values. Highway's own Exp, Expm1 and Tanh cover only a part of the
// floats, so the exponential is here too.

namespace opjury::ops::cpu::HWY_NAMESPACE {

template <class T>
constexpr T by_type(double for_f32, double for_f64) {
  return static_cast<T>(sizeof(T) == 4 ? for_f32 : for_f64);
}

// Adding this rounds a small float to an integer, which then lies in the low bits.
template <class T>
constexpr T kRounder = by_type<T>(0x1.8p23, 0x1.8p52);

// 2^(n + offset), which must be a normal number, given n + kRounder.
template <class T>
HWY_INLINE Vector<T> power_of_two(Vector<T> rounded, int offset) {
  using Bits = hwy::MakeUnsigned<T>;
  const Bits bias = std::numeric_limits<T>::max_exponent - 1 + offset;
  const auto exponent = hn::Add(hn::BitCast(Tag<Bits>(), rounded), splat(bias));
  return hn::BitCast(Tag<T>(), hn::ShiftLeft<std::numeric_limits<T>::digits - 1>(exponent));
}

// Splits e^max(x, lowest) into 2^n * (1 + fraction). Gives the fraction, and n + kRounder.
template <class T>
HWY_INLINE Vector<T> split_exponential(Vector<T> x, T lowest, Vector<T>& rounded) {
  // The high part of ln 2 is short enough for its product with n to be exact.
  constexpr T kLn2High = by_type<T>(0x1.62e4p-1, 0x1.62e42feep-1);
  constexpr T kLn2Low = by_type<T>(0x1.7f7d1cf79abcap-20, 0x1.a39ef35793c76p-33);
  // Taylor's series to this degree is within a tenth of an ULP for |r| <= ln 2 / 2.
  constexpr int kDegree = sizeof(T) == 4 ? 8 : 14;
  static constexpr auto kInverseFactorials = [] {
    std::array<T, kDegree + 1> inverses{};
    double factorial = 1;
    for (int i = 1; i <= kDegree; ++i) inverses[i] = static_cast<T>(1 / (factorial *= i));
    return inverses;
  }();

  x = hn::IfThenElse(hn::Lt(x, splat(lowest)), splat(lowest), x);
  rounded = hn::MulAdd(x, splat(std::numbers::log2e_v<T>), splat(kRounder<T>));
  const auto n = hn::Sub(rounded, splat(kRounder<T>));
  const auto r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  auto series = splat(kInverseFactorials[kDegree]);
  OPJURY_UNROLL
  for (int i = kDegree - 1; i >= 2; --i) {
    series = hn::MulAdd(series, r, splat(kInverseFactorials[i]));
  }
  return hn::MulAdd(hn::Mul(r, r), series, r);
}

// e^x for x <= 0. Scaling in two steps reaches the subnormal results.
template <class T>
HWY_INLINE Vector<T> exp_of_negative(Vector<T> x) {
  Vector<T> rounded;
  const auto fraction = split_exponential<T>(x, by_type<T>(-105, -747), rounded);
  const auto scale = power_of_two<T>(rounded, 64);
  return hn::Mul(hn::MulAdd(fraction, scale, scale), splat(T{0x1p-64}));
}

// e^x - 1 for x <= 0.
template <class T>
HWY_INLINE Vector<T> expm1_of_negative(Vector<T> x) {
  Vector<T> rounded;
  const auto fraction = split_exponential<T>(x, T{-40}, rounded);
  const auto scale = power_of_two<T>(rounded, 0);
  return hn::MulAdd(fraction, scale, hn::Sub(scale, splat(T{1})));
}

template <class T, Activation kMode>
HWY_INLINE Vector<T> activation_of(Vector<T> x, T alpha) {
  const auto is_negative = hn::Lt(x, splat(T{0}));
  const auto one = splat(T{1});
  if constexpr (kMode == Activation::relu) {
    return hn::IfThenZeroElse(is_negative, x);
  } else if constexpr (kMode == Activation::leaky_relu) {
    return hn::IfThenElse(is_negative, hn::Mul(x, splat(alpha)), x);
  } else if constexpr (kMode == Activation::elu) {
    const auto saturating = expm1_of_negative<T>(hn::IfThenElseZero(is_negative, x));
    return hn::IfThenElse(is_negative, hn::Mul(saturating, splat(alpha)), x);
  } else if constexpr (kMode == Activation::sigmoid) {
    const auto small = exp_of_negative<T>(hn::Neg(hn::Abs(x)));
    return hn::Div(hn::IfThenElse(is_negative, small, one), hn::Add(one, small));
  } else {
    const auto shortfall = expm1_of_negative<T>(hn::Mul(hn::Abs(x), splat(T{-2})));
    return hn::CopySign(hn::Div(shortfall, hn::Add(shortfall, splat(T{2}))), x);
  }
}

template <class T, Activation kMode>
void activate_row(T alpha, const void* from_row, void* to_row, int64_t count) {
  map_row<kLanes<T>, T, T>(from_row, to_row, count, [alpha](const T* from, T* to) HWY_ATTR {
    store(activation_of<T, kMode>(load(from), alpha), to);
  });
}

template <class T>
void activate(Activation mode, double alpha, const void* from, void* to, int64_t count) {
  static constexpr std::array kByMode = {
      activate_row<T, Activation::relu>, activate_row<T, Activation::leaky_relu>,
      activate_row<T, Activation::elu>, activate_row<T, Activation::sigmoid>,
      activate_row<T, Activation::tanh>};
  kByMode[static_cast<size_t>(mode)](static_cast<T>(alpha), from, to, count);
}

template <class T>
void absolute(const void* from_row, void* to_row, int64_t count) {
  map_row<kLanes<T>, T, T>(from_row, to_row, count, [](const T* from, T* to) HWY_ATTR {
    const auto x = load(from);
    if constexpr (std::is_integral_v<T>) {
      // Unsigned negation wraps the lowest integer without overflow.
      const Tag<hwy::MakeUnsigned<T>> bits;
      const auto negated = hn::BitCast(Tag<T>(), hn::Sub(hn::Zero(bits), hn::BitCast(bits, x)));
      store(hn::Max(x, negated), to);
    } else {
      store(hn::Abs(x), to);
    }
  });
}

// As hypot: an infinite part wins over NaN, and a power of two keeps the squares in range.
template <class T>
void complex_absolute(const void* from_row, void* to_row, int64_t count) {
  map_row<kLanes<T>, T, T, 2>(from_row, to_row, count, [](const T* from, T* to) HWY_ATTR {
    constexpr T kLarge = by_type<T>(0x1p50, 0x1p400);
    constexpr T kScale = by_type<T>(0x1p90, 0x1p600);
    Vector<T> real;
    Vector<T> imaginary;
    hn::LoadInterleaved2(Tag<T>(), from, real, imaginary);
    const auto is_infinite = hn::Or(hn::IsInf(real), hn::IsInf(imaginary));
    const auto size = hn::Add(hn::Abs(real), hn::Abs(imaginary));
    const auto by_size = [&](T if_large, T if_small) HWY_ATTR {
      return hn::IfThenElse(
          hn::Gt(size, splat(kLarge)), splat(if_large),
          hn::IfThenElse(hn::Lt(size, splat(1 / kLarge)), splat(if_small), splat(T{1})));
    };
    real = hn::Mul(real, by_size(1 / kScale, kScale));
    imaginary = hn::Mul(imaginary, by_size(1 / kScale, kScale));
    const auto length = hn::Sqrt(hn::MulAdd(real, real, hn::Mul(imaginary, imaginary)));
    const auto rescaled = hn::Mul(length, by_size(kScale, 1 / kScale));
    store(hn::IfThenElse(is_infinite, hn::Inf(Tag<T>()), rescaled), to);
  });
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
