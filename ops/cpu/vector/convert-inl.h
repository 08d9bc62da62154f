// Conversions between storage and accumulator types. Floats round to nearest, ties to even.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// Highway's emulation of f16 mishandles infinities and rounding, so only hardware will do.
constexpr bool kConvertsHalf = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2;

template <class D, class Narrow>
HWY_INLINE hn::Vec<D> load_widened(D d, const Narrow* from) {
  const hn::Rebind<uint16_t, D> d16;
  if constexpr (sizeof(hn::TFromD<D>) == 8 && sizeof(Narrow) < 4) {
    return hn::PromoteTo(d, load_widened(hn::Rebind<float, D>(), from));
  } else if constexpr (std::is_same_v<Narrow, Half>) {
    const hn::Rebind<hwy::float16_t, D> half;
    return hn::PromoteTo(d, hn::BitCast(half, hn::LoadU(d16, &from->bits)));
  } else if constexpr (std::is_same_v<Narrow, BFloat16>) {
    const auto words = hn::PromoteTo(hn::Rebind<uint32_t, D>(), hn::LoadU(d16, &from->bits));
    return hn::BitCast(d, hn::ShiftLeft<16>(words));
  } else if constexpr (sizeof(Narrow) == 1) {
    const auto bytes = hn::LoadU(hn::Rebind<Narrow, D>(), from);
    return hn::ConvertTo(d, hn::PromoteTo(hn::Rebind<int32_t, D>(), bytes));
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<Narrow, D>(), from));
  }
}

template <class Narrow>
HWY_INLINE void store_narrowed(Vector<float> x, Narrow* to) {
  using D = Tag<float>;
  const hn::Rebind<uint16_t, D> d16;
  if constexpr (std::is_same_v<Narrow, Half>) {
    const hn::Rebind<hwy::float16_t, D> half;
    hn::StoreU(hn::BitCast(d16, hn::DemoteTo(half, x)), d16, &to->bits);
  } else if constexpr (std::is_same_v<Narrow, BFloat16>) {
    const Tag<uint32_t> d32;
    const auto word = hn::BitCast(d32, x);
    const auto odd = hn::And(hn::ShiftRight<16>(word), splat(1U));
    const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(word, splat(0x7FFFU)), odd));
    const auto bits = hn::IfThenElse(hn::RebindMask(d32, hn::IsNaN(x)), splat(0x7FC0U), rounded);
    hn::StoreU(hn::TruncateTo(d16, bits), d16, &to->bits);
  } else {
    const hn::Rebind<Narrow, D> d8;
    hn::StoreU(hn::DemoteTo(d8, hn::ConvertTo(Tag<int32_t>(), x)), d8, to);
  }
}

template <class Integer>
HWY_INLINE void store_narrowed(Vector<double> x, Integer* to) {
  const hn::Rebind<Integer, Tag<double>> narrow;
  const auto words = hn::DemoteTo(hn::Rebind<int32_t, Tag<double>>(), x);
  if constexpr (sizeof(Integer) == 4) {
    hn::StoreU(words, narrow, to);
  } else {
    hn::StoreU(hn::DemoteTo(narrow, words), narrow, to);
  }
}

template <class T, class Stored>
HWY_INLINE Vector<T> load_as(const Stored* from) {
  if constexpr (std::is_same_v<T, Stored>) {
    return load(from);
  } else {
    return load_widened(Tag<T>(), from);
  }
}

template <class V, class Stored>
HWY_INLINE void store_as(V vector, Stored* to) {
  if constexpr (std::is_floating_point_v<Stored>) {
    store(vector, to);
  } else {
    store_narrowed(vector, to);
  }
}

// Maps each row with `step(from, to)`, which takes kCount elements. The last step moves back to
// fit.
template <int64_t kCount, class From, class To, class Step>
HWY_INLINE void map_rows(const void* from_rows, void* to_rows, Loop rows, int64_t count,
                         const Step& step) {
  for (int64_t row = 0; row < rows.size; ++row) {
    const From* from = static_cast<const From*>(from_rows) + row * rows.from;
    To* to = static_cast<To*>(to_rows) + row * rows.to;
    if (count < kCount) {
      map_row<kCount, From, To>(from, to, count, step);
      continue;
    }
    for (int64_t i = 0; i < count - kCount; i += kCount) step(from + i, to + i);
    step(from + count - kCount, to + count - kCount);
  }
}

template <class From, class To>
void convert_each(const void* from_rows, void* to_rows, Loop rows, int64_t count) {
  map_rows<1, From, To>(from_rows, to_rows, rows, count,
                        [](const From* from, To* to) HWY_ATTR { *to = static_cast<To>(*from); });
}

template <class Narrow, class Wide>
void widen_rows(const void* from_rows, void* to_rows, Loop rows, int64_t count) {
  if constexpr (kLanes<Wide> == 1 || (std::is_same_v<Narrow, Half> && !kConvertsHalf)) {
    convert_each<Narrow, Wide>(from_rows, to_rows, rows, count);
  } else {
    map_rows<kLanes<Wide>, Narrow, Wide>(
        from_rows, to_rows, rows, count,
        [](const Narrow* from, Wide* to) HWY_ATTR { store(load_widened(Tag<Wide>(), from), to); });
  }
}

// Integers saturate.
template <class Wide, class Narrow>
void narrow_rows(const void* from_rows, void* to_rows, Loop rows, int64_t count) {
  // From f64 the scalar conversions round once, and overflow to infinity on every target.
  if constexpr ((sizeof(Wide) == 8 && !std::is_integral_v<Narrow>) ||
                (std::is_same_v<Narrow, Half> && !kConvertsHalf)) {
    convert_each<Wide, Narrow>(from_rows, to_rows, rows, count);
  } else {
    map_rows<kLanes<Wide>, Wide, Narrow>(from_rows, to_rows, rows, count,
                                         [](const Wide* from, Narrow* to)
                                             HWY_ATTR { store_narrowed(load(from), to); });
  }
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
