// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and
// infinity. primitives.h says what they compute.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// clang-format off
constexpr double kInputMatrix2[4][4] = {
    {1,  0, -1,  0},
    {0,  1,  1,  0},
    {0, -1,  1,  0},
    {0,  1,  0, -1}};
constexpr double kWeightMatrix2[4][3] = {
    {1,    0,   0},
    {0.5,  0.5, 0.5},
    {0.5, -0.5, 0.5},
    {0,    0,   1}};
constexpr double kOutputMatrix2[2][4] = {
    {1, 1,  1,  0},
    {0, 1, -1, -1}};

constexpr double kInputMatrix4[6][6] = {
    {4,  0, -5,  0, 1, 0},
    {0, -4, -4,  1, 1, 0},
    {0,  4, -4, -1, 1, 0},
    {0, -2, -1,  2, 1, 0},
    {0,  2, -1, -2, 1, 0},
    {0,  4,  0, -5, 0, 1}};
constexpr double kWeightMatrix4[6][3] = {
    { 1. / 4,   0,        0},
    {-1. / 6,  -1. / 6,  -1. / 6},
    {-1. / 6,   1. / 6,  -1. / 6},
    { 1. / 24,  1. / 12,  1. / 6},
    { 1. / 24, -1. / 12,  1. / 6},
    { 0,        0,        1}};
constexpr double kOutputMatrix4[4][6] = {
    {1, 1,  1, 1,  1, 0},
    {0, 1, -1, 2, -2, 0},
    {0, 1,  1, 4,  4, 0},
    {0, 1, -1, 8, -8, 1}};
// clang-format on

// Once this is unrolled, the tests of the factors are gone.
template <class T, int kCount>
HWY_INLINE Vector<T> combine(const double (&factors)[kCount], const Vector<T> (&terms)[kCount]) {
  Vector<T> sum = splat(T{0});
  bool is_first = true;
  OPJURY_UNROLL
  for (int i = kCount - 1; i >= 0; --i) {
    if (factors[i] == 0) continue;
    const auto factor = splat(static_cast<T>(factors[i]));
    if (std::exchange(is_first, false)) {
      sum = factors[i] == 1 ? terms[i] : hn::Mul(factor, terms[i]);
    } else if (std::abs(factors[i]) == 1) {
      sum = factors[i] == 1 ? hn::Add(sum, terms[i]) : hn::Sub(sum, terms[i]);
    } else {
      sum = hn::MulAdd(factor, terms[i], sum);
    }
  }
  return sum;
}

template <class T, const auto& kMatrix>
void transform_squares(const SquareTransform& given) {
  constexpr int kOutputs = std::size(kMatrix);
  constexpr int kInputs = std::size(kMatrix[0]);
  // A copy cannot alias the output, so its fields may stay in registers.
  const SquareTransform transform = given;
  for (const Offsets& square : transform.squares) {
    for (int64_t c = 0; c < transform.length; c += kLanes<T>) {
      const T* from = static_cast<const T*>(transform.from) + square.from + c;
      T* to = static_cast<T*>(transform.to) + square.to + c;
      // [column of the output][row of the input]
      Vector<T> halfway[kOutputs][kInputs];
      for (int row = 0; row < kInputs; ++row) {
        Vector<T> line[kInputs];
        OPJURY_UNROLL
        for (int i = 0; i < kInputs; ++i)
          line[i] = load(from + row * transform.row.from + i * transform.column.from);
        OPJURY_UNROLL
        for (int i = 0; i < kOutputs; ++i) halfway[i][row] = combine<T>(kMatrix[i], line);
      }
      const auto* bias = static_cast<const T*>(transform.bias);
      for (int column = 0; column < kOutputs; ++column) {
        OPJURY_UNROLL
        for (int i = 0; i < kOutputs; ++i) {
          auto value = combine<T>(kMatrix[i], halfway[column]);
          if constexpr (kOutputs < kInputs) value = hn::Add(value, load(bias + c));
          store(value, to + i * transform.row.to + column * transform.column.to);
        }
      }
    }
  }
}

template <class T>
constexpr WinogradTransforms kWinograd2{transform_squares<T, kInputMatrix2>,
                                        transform_squares<T, kWeightMatrix2>,
                                        transform_squares<T, kOutputMatrix2>};
template <class T>
constexpr WinogradTransforms kWinograd4{transform_squares<T, kInputMatrix4>,
                                        transform_squares<T, kWeightMatrix4>,
                                        transform_squares<T, kOutputMatrix4>};

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
