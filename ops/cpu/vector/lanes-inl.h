// What the vector code shares. Like every -inl.h file, this is a part of primitives.cpp.

// Loops over a tile must unroll fully, or the tile would not live in registers. Under a sanitizer's
// instrumentation that only multiplies the time to compile.
#ifdef OPJURY_ROLLED_LOOPS
#define OPJURY_UNROLL
#else
#define OPJURY_UNROLL _Pragma("GCC unroll 16")
#endif
// The same goes for a lambda that touches the tile.
#define OPJURY_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

namespace opjury::ops::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;

template <class T>
using Vector = hn::Vec<Tag<T>>;

template <class T>
constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());

constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vector<T> vector, T* to) {
  hn::StoreU(vector, Tag<T>(), to);
}

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

// The even or the odd elements of two vectors.
template <bool kIsOdd, class T>
HWY_INLINE Vector<T> alternate(Vector<T> low, Vector<T> high) {
#if HWY_TARGET == HWY_SCALAR
  return kIsOdd ? high : low;
#else
  return kIsOdd ? hn::ConcatOdd(Tag<T>(), high, low) : hn::ConcatEven(Tag<T>(), high, low);
#endif
}

template <bool kIsOdd, class T>
HWY_INLINE Vector<T> load_alternate(const T* from) {
  if constexpr (kLanes<T> == 1) return load(from + kIsOdd);
  return alternate<kIsOdd, T>(load(from), load(from + kLanes<T>));
}

// Hides a value from the optimiser, which then has to keep it in one register. Left alone, GCC
// loads a vector again for each use, and turns a moving pointer into more than there are registers.
template <class T>
HWY_INLINE T* pinned(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

template <class V>
HWY_INLINE V pinned(V vector) {
#if HWY_ARCH_X86 && HWY_COMPILER_GCC_ACTUAL && HWY_TARGET != HWY_EMU128
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

// A hint, so the address need not be inside anything.
HWY_INLINE void prefetch(const void* address) { __builtin_prefetch(address); }
HWY_INLINE void prefetch_to_l2(const void* address) { __builtin_prefetch(address, 0, 2); }

template <class T>
HWY_INLINE T sum_of_lanes(Vector<T> vector) {
  return hn::GetLane(hn::SumOfLanes(Tag<T>(), vector));
}

// The end of a row, padded to kCount elements. Masked loads would do only on AVX-512: elsewhere
// they can fault on the lanes that they skip.
template <int64_t kCount, class T>
HWY_INLINE std::array<T, kCount> padded(const T* from, int64_t count, T padding = T{}) {
  std::array<T, kCount> elements;
  elements.fill(padding);
  std::memcpy(elements.data(), from, count * sizeof(T));
  return elements;
}

// Maps a row with `step(from, to)`, which makes kCount outputs, each from kInputs inputs.
template <int64_t kCount, class From, class To, int64_t kInputs = 1, class Step>
HWY_INLINE void map_row(const void* from_row, void* to_row, int64_t count, const Step& step) {
  const auto* from = static_cast<const From*>(from_row);
  auto* to = static_cast<To*>(to_row);
  for (; count >= kCount; count -= kCount, from += kCount * kInputs, to += kCount) step(from, to);
  if (count <= 0) return;
  std::array<To, kCount> last;
  step(padded<kCount * kInputs>(from, count * kInputs).data(), last.data());
  std::memcpy(to, last.data(), count * sizeof(To));
}

// A maximum or minimum that propagates NaN, which Highway's do not promise. A sum of squares is
// NaN exactly where one of its terms is, and costs one instruction.
template <class T, bool kIsMaximum>
struct Extreme {
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  Vector<T> best;
  Vector<T> squares;

  // On Arm, GCC compiles an implicit constructor for the wrong instruction set.
  HWY_INLINE Extreme() {}
  HWY_INLINE void start() {
    best = splat(kIsMaximum ? -kInfinity : kInfinity);
    squares = splat(T{0});
  }
  HWY_INLINE void start(Vector<T> x) {
    best = x;
    squares = hn::Mul(x, x);
  }
  HWY_INLINE void add(Vector<T> x) {
    best = kIsMaximum ? hn::Max(best, x) : hn::Min(best, x);
    squares = hn::MulAdd(x, x, squares);
  }
  HWY_INLINE void merge(const Extreme& other) {
    best = kIsMaximum ? hn::Max(best, other.best) : hn::Min(best, other.best);
    squares = hn::Add(squares, other.squares);
  }
  HWY_INLINE Vector<T> result() const { return hn::IfThenElse(hn::IsNaN(squares), squares, best); }
};

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
