// Moves of elements between lanes. They copy bits, so floats stand for any type of their size.

namespace opjury::ops::cpu::HWY_NAMESPACE {

// The last vector of a row moves back to fit.
template <class T>
void copy_rows(const void* from_rows, void* to_rows, Loop rows, Loop columns) {
  const int64_t last = columns.size - kLanes<T>;
  for (int64_t row = 0; row < rows.size; ++row) {
    const T* from = static_cast<const T*>(from_rows) + row * rows.from;
    T* to = static_cast<T*>(to_rows) + row * rows.to;
    if (columns.from == 1) {
      for (int64_t i = 0; i < last; i += kLanes<T>) store(load(from + i), to + i);
      store(load(from + last), to + last);
    } else {
      for (int64_t i = 0; i < last; i += kLanes<T>) {
        store(load_alternate<false>(from + 2 * i), to + i);
      }
      store(load_alternate<true>(from + 2 * last - 1), to + last);
    }
  }
}

// In pieces of kBytes, the last of which moves back to fit.
template <int64_t kBytes>
HWY_INLINE void copy_run(const std::byte* from, std::byte* to, int64_t bytes) {
  const auto copy = [&](int64_t i) HWY_ATTR {
    if constexpr (kBytes == kLanes<uint8_t>) {
      store(pinned(load(reinterpret_cast<const uint8_t*>(from + i))),
            reinterpret_cast<uint8_t*>(to + i));
    } else {
      std::memcpy(to + i, pinned(from + i), kBytes);
    }
  };
  for (int64_t i = 0; i < bytes - kBytes; i += kBytes) copy(i);
  copy(bytes - kBytes);
}

inline void join_rows(std::span<const JoinedRun> runs, std::byte* output, Range rows) {
  constexpr int64_t kWidest = std::max(kLanes<uint8_t>, kShortestJoinedRun);
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (const JoinedRun run : runs) {
      const std::byte* from = run.from + row * run.from_pitch;
      std::byte* to = output + run.to + row * run.to_pitch;
      if (run.bytes > 64 * kWidest) {
        std::memcpy(to, from, run.bytes);
      } else if (run.bytes >= kWidest) {
        copy_run<kWidest>(from, to, run.bytes);
      } else {
        copy_run<kShortestJoinedRun>(from, to, run.bytes);
      }
    }
  }
}

template <class T, int kSources>
void interleave_as(const void* const* sources, void* first_row, Loop planes, int64_t count) {
  for (int64_t plane = 0; plane < planes.size; ++plane) {
    const T* from[kSources];
    for (int j = 0; j < kSources; ++j)
      from[j] = static_cast<const T*>(sources[j]) + plane * planes.from;
    T* to = static_cast<T*>(first_row) + plane * planes.to;
    int64_t i = 0;
    for (; i + kLanes<T> <= count; i += kLanes<T>, to += kSources * kLanes<T>) {
      const auto a = load(from[0] + i);
      const auto b = load(from[1] + i);
      if constexpr (kSources == 2) hn::StoreInterleaved2(a, b, Tag<T>(), to);
      if constexpr (kSources == 3) hn::StoreInterleaved3(a, b, load(from[2] + i), Tag<T>(), to);
      if constexpr (kSources == 4) {
        hn::StoreInterleaved4(a, b, load(from[2] + i), load(from[3] + i), Tag<T>(), to);
      }
    }
    for (; i < count; ++i) {
      for (const T* source : from) std::memcpy(to++, source + i, sizeof(T));
    }
  }
}

template <class T>
constexpr std::array kInterleavers = {interleave_as<T, 2>, interleave_as<T, 3>,
                                      interleave_as<T, 4>};

inline void interleave(std::span<const void* const> sources, void* to, Loop planes, int64_t count,
                       int64_t element_bytes) {
  static constexpr std::array kBySize = {kInterleavers<uint8_t>, kInterleavers<uint16_t>,
                                         kInterleavers<uint32_t>, kInterleavers<uint64_t>};
  kBySize[std::countr_zero<uint64_t>(element_bytes)][sources.size() - 2](sources.data(), to, planes,
                                                                         count);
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

// As many rows as `d` has lanes, by kBlockLanes columns. Gives the next row of the destination.
template <class D, class T>
HWY_INLINE T* transpose_strip(D d, const T* from, int64_t from_pitch, T* to, int64_t to_pitch) {
  constexpr int kSide = kBlockLanes<T>;
  hn::Vec<D> rows[kSide];
  OPJURY_UNROLL
  for (auto& row : rows) {
    row = load_blocks(d, from, kSide * from_pitch);
    from = pinned(from + from_pitch);
  }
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
  for (const auto& row : rows) {
    hn::StoreU(row, d, to);
    to = pinned(to + to_pitch);
  }
  return to;
}

// The last strip each way moves back to fit. Fewer rows than lanes take a narrower vector.
template <class D, class T>
void transpose_strips(D d, const T* from, T* to, Loop planes, Loop outer, Loop inner) {
  constexpr int64_t kHeight = hn::MaxLanes(D());
  if constexpr (kHeight > kBlockLanes<T>) {
    if (inner.size < kHeight) {
      return transpose_strips(hn::Half<D>(), from, to, planes, outer, inner);
    }
  }
  const int64_t last = outer.size - kBlockLanes<T>;
  for (int64_t plane = 0; plane < planes.size; ++plane) {
    for (int64_t row = 0; row < inner.size; row += kHeight) {
      const Offsets start =
          inner.after(std::min(row, inner.size - kHeight), planes.after(plane, {}));
      const T* source = from + start.from;
      const T* const last_source = source + last;
      T* target = to + start.to;
      for (; source < last_source; source += kBlockLanes<T>) {
        target = transpose_strip(d, pinned(source), inner.from, target, outer.to);
      }
      transpose_strip(d, last_source, inner.from, to + start.to + last * outer.to, outer.to);
    }
  }
}

template <class T>
void transpose(const void* from, void* to, Loop planes, Loop outer, Loop inner) {
  transpose_strips(Tag<T>(), static_cast<const T*>(from), static_cast<T*>(to), planes, outer,
                   inner);
}

#else

template <class T>
constexpr std::nullptr_t transpose = nullptr;

#endif  // HWY_TARGET != HWY_SCALAR

}  // namespace opjury::ops::cpu::HWY_NAMESPACE
