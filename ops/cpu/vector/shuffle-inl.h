// Moves of elements between lanes. They copy bits, so floats stand for any type of their size.

namespace opjury::ops::cpu::HWY_NAMESPACE {

template <class T>
void transpose_each(const T* from, int64_t from_pitch, T* to, int64_t to_pitch, int64_t rows,
                    int64_t columns) {
  if (rows < columns) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j)
        std::memcpy(to + j * to_pitch + i, from + i * from_pitch + j, sizeof(T));
    }
  } else {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = 0; i < rows; ++i)
        std::memcpy(to + j * to_pitch + i, from + i * from_pitch + j, sizeof(T));
    }
  }
}

#if HWY_TARGET != HWY_SCALAR

// The lanes in 128 bits, within which shuffles are cheap.
template <class T>
constexpr int64_t kBlockLanes = 16 / sizeof(T);

// A vector whose 128-bit blocks lie `pitch` apart. Loads do the work of the costly shuffles.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const hn::TFromD<D>* from, int64_t pitch) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) / kBlockLanes<hn::TFromD<D>>;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + kBlocks / 2 * pitch, pitch),
                       load_blocks(half, from, pitch));
  }
}

// As many rows as `d` has lanes, by kBlockLanes columns.
template <class D, class T>
HWY_INLINE void transpose_strip(D d, const T* from, int64_t from_pitch, T* to, int64_t to_pitch) {
  constexpr int kSide = kBlockLanes<T>;
  hn::Vec<D> rows[kSide];
  OPJURY_UNROLL
  for (int i = 0; i < kSide; ++i)
    rows[i] = load_blocks(d, from + i * from_pitch, kSide * from_pitch);
  OPJURY_UNROLL
  for (int round = 1; round < kSide; round *= 2) {
    hn::Vec<D> mixed[kSide];
    OPJURY_UNROLL
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + kSide / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + kSide / 2]);
    }
    OPJURY_UNROLL
    for (int i = 0; i < kSide; ++i) rows[i] = mixed[i];
  }
  OPJURY_UNROLL
  for (int i = 0; i < kSide; ++i) hn::StoreU(rows[i], d, to + i * to_pitch);
}

// The last strip each way moves back to fit. Fewer rows than lanes take a narrower vector.
template <class D, class T>
void transpose_strips(D d, const T* from, int64_t from_pitch, T* to, int64_t to_pitch, int64_t rows,
                      int64_t columns) {
  constexpr int64_t kHeight = hn::MaxLanes(D());
  if constexpr (kHeight > kBlockLanes<T>) {
    if (rows < kHeight)
      return transpose_strips(hn::Half<D>(), from, from_pitch, to, to_pitch, rows, columns);
  }
  // The longer side is walked in order, while a cache line's worth of the shorter one is finished.
  const int64_t band = rows > columns ? 64 / sizeof(T) : columns;
  for (int64_t first = 0; first < columns; first += band) {
    const int64_t end = std::min(first + band, columns);
    for (int64_t row = 0; row < rows; row += kHeight) {
      const int64_t i = std::min(row, rows - kHeight);
      for (int64_t column = first; column < end; column += kBlockLanes<T>) {
        const int64_t j = std::min(column, columns - kBlockLanes<T>);
        transpose_strip(d, from + i * from_pitch + j, from_pitch, to + j * to_pitch + i, to_pitch);
      }
    }
  }
}

#endif  // HWY_TARGET != HWY_SCALAR

template <class T>
void transpose(const void* from, int64_t from_pitch, void* to, int64_t to_pitch, int64_t rows,
               int64_t columns) {
#if HWY_TARGET != HWY_SCALAR
  if (std::min(rows, columns) >= kBlockLanes<T>) {
    return transpose_strips(Tag<T>(), static_cast<const T*>(from), from_pitch, static_cast<T*>(to),
                            to_pitch, rows, columns);
  }
#endif
  transpose_each(static_cast<const T*>(from), from_pitch, static_cast<T*>(to), to_pitch, rows,
                 columns);
}

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
