// The micro-kernels of a PairProduct. x86.cpp includes them after the instructions that they use,
// and model.cpp after plain loops of the same names.

// Rounds two vectors of sums, or one, to a row of the output. `mask` has a bit for each column.
template <int kVectors>
[[gnu::always_inline]] inline void store_row(const Sums* sums, BFloat16* to, uint64_t mask) {
  OPJURY_UNROLL_PAIRS
  for (int v = 0; v < kVectors; v += 2) {
    if (v + 1 < kVectors) {
      store_rounded(sums[v], sums[v + 1], to + v * kPairLanes, mask >> v * kPairLanes);
    } else {
      store_rounded(sums[v], to + v * kPairLanes, mask >> v * kPairLanes);
    }
  }
}

inline uint64_t mask_of(int64_t columns) { return ~uint64_t{0} >> (64 - columns); }

inline void round_rows(const void* from_rows, void* to_rows, Loop rows, int64_t count) {
  for (int64_t row = 0; row < rows.size; ++row) {
    const float* from = static_cast<const float*>(from_rows) + row * rows.from;
    BFloat16* to = static_cast<BFloat16*>(to_rows) + row * rows.to;
    int64_t i = 0;
    for (; i + 2 * kPairLanes <= count; i += 2 * kPairLanes)
      store_rounded(load_sums(from + i), load_sums(from + i + kPairLanes), to + i, UINT32_MAX);
    for (; i < count; i += kPairLanes)
      store_rounded(load_sums(from + i, mask_of(count - i)), to + i, mask_of(count - i));
  }
}

// With AVX-512 BF16, a block's sums are vectors. What is left of the rows takes a lower block.
template <int kRows, int kVectors>
void multiply_vector_blocks(const PairProduct& product, std::span<const Offsets> rows,
                            Fetching& fetching) {
  const int64_t panel_pitch = 2 * product.width;
  for (; rows.size() >= kRows; rows = rows.subspan(kRows)) {
    const int64_t first_sum = (rows.data() - product.rows.data()) * product.width;
    const float* const initial = product.is_first ? product.bias : product.partial + first_sum;
    const int64_t initial_pitch = product.is_first ? 0 : product.width;
    Sums sums[kRows][kVectors];
    int64_t starts[kRows];
    OPJURY_UNROLL_PAIRS
    for (int r = 0; r < kRows; ++r) {
      starts[r] = rows[r].from;
      OPJURY_UNROLL_PAIRS
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = load_sums(initial + r * initial_pitch + v * kPairLanes);
        if (v % 2 == 0) __builtin_prefetch(product.output + rows[r].to + v * kPairLanes);
      }
    }
    for (const Offsets& segment : product.segments) {
      const BFloat16* left = product.left + segment.from;
      const BFloat16* const end = left + product.depth;
      const BFloat16* panel = product.panel + segment.to;
      do {
        Pairs weights[kVectors];
        OPJURY_UNROLL_PAIRS
        for (int v = 0; v < kVectors; ++v) weights[v] = load_pairs(panel + 2 * v * kPairLanes);
        OPJURY_UNROLL_PAIRS
        for (int r = 0; r < kRows; ++r) {
          const Pairs pair = splat_pair(left + starts[r]);
          OPJURY_UNROLL_PAIRS
          for (int v = 0; v < kVectors; ++v) sums[r][v] = add_pairs(sums[r][v], pair, weights[v]);
        }
        left += 2;
        // Left alone, GCC makes a moving pointer of each row, and runs out of registers.
        asm("" : "+r"(left));
        panel += panel_pitch;
      } while (left != end);
      fetching.step();
    }
    const uint64_t mask = mask_of(product.columns);
    OPJURY_UNROLL_PAIRS
    for (int r = 0; r < kRows; ++r) {
      if (product.is_last) {
        store_row<kVectors>(sums[r], product.output + rows[r].to, mask);
        continue;
      }
      OPJURY_UNROLL_PAIRS
      for (int v = 0; v < kVectors; ++v)
        store_sums(sums[r][v], product.partial + first_sum + r * product.width + v * kPairLanes);
    }
  }
  if constexpr (kRows > 1) {
    if (!rows.empty()) multiply_vector_blocks<kRows - 1, kVectors>(product, rows, fetching);
  }
}

inline void multiply_by_vectors(const PairProduct& product, Fetching& fetching) {
  static constexpr std::array kByWidth = {
      multiply_vector_blocks<8, 1>, multiply_vector_blocks<8, 2>, multiply_vector_blocks<8, 3>,
      multiply_vector_blocks<6, 4>};
  kByWidth[divide_up(product.columns, kPairLanes) - 1](product, product.rows, fetching);
}

constexpr int64_t kTileRows = 16;

// The sums that the tiles held for one block. They are rounded a few rows at a time while the tiles
// work on the next.
template <int kVectors>
class FinishedBlock {
 public:
  static constexpr int64_t kPitch = kVectors * kPairLanes;

  FinishedBlock(const PairProduct& product, const float* sums)
      : sums_(sums), output_(product.output), mask_(mask_of(product.columns)) {
    for (int v = 0; v < kVectors; ++v) bias_[v] = load_sums(product.bias + v * kPairLanes);
  }

  void start(std::span<const Offsets> rows) {
    row_ = rows.data();
    end_ = row_ + rows.size();
    next_ = sums_;
  }

  [[gnu::always_inline]] void write(int64_t most_rows) {
    for (const Offsets* stop = row_ + std::min(most_rows, end_ - row_); row_ != stop;
         ++row_, next_ += kPitch) {
      if (row_->to == PairProduct::kFiller) continue;
      Sums sums[kVectors];
      for (int v = 0; v < kVectors; ++v) sums[v] = add(load_sums(next_ + v * kPairLanes), bias_[v]);
      store_row<kVectors>(sums, output_ + row_->to, mask_);
    }
  }

 private:
  Sums bias_[kVectors];
  const float* sums_;
  BFloat16* output_;
  uint64_t mask_;
  const Offsets* row_ = nullptr;
  const Offsets* end_ = nullptr;
  const float* next_ = nullptr;
};

// With AMX, tiles 0 to 3 hold the sums of two strips by two vectors, 4 and 5 the strips' rows, and
// 6 and 7 the panel's.
template <bool kIsWide>
[[gnu::always_inline]] inline void load_block(Tiles& tiles, bool is_tall, const float* from,
                                              int64_t pitch) {
  tiles.load<0>(from, pitch);
  if (kIsWide) tiles.load<1>(from + kPairLanes, pitch);
  if (is_tall) tiles.load<2>(from + kTileRows * pitch, pitch);
  if (is_tall && kIsWide) tiles.load<3>(from + kTileRows * pitch + kPairLanes, pitch);
}

template <bool kIsWide>
[[gnu::always_inline]] inline void store_block(Tiles& tiles, bool is_tall, float* to,
                                               int64_t pitch) {
  tiles.store<0>(to, pitch);
  if (kIsWide) tiles.store<1>(to + kPairLanes, pitch);
  if (is_tall) tiles.store<2>(to + kTileRows * pitch, pitch);
  if (is_tall && kIsWide) tiles.store<3>(to + kTileRows * pitch + kPairLanes, pitch);
}

template <int kVectors>
void multiply_tile_blocks(const PairProduct& shared_product, Fetching& shared_fetching) {
  // Copies stay in registers, although each instruction on tiles might touch any memory.
  const PairProduct product = shared_product;
  Fetching fetching = shared_fetching;
  constexpr bool kIsWide = kVectors == 2;
  constexpr int64_t kPitch = FinishedBlock<kVectors>::kPitch;
  alignas(kCacheLineBytes) float sums[2 * kTileRows * kPitch];
  FinishedBlock<kVectors> finished(product, sums);
  const int64_t rows_per_segment =
      divide_up(2 * kTileRows, std::max<int64_t>(1, std::ssize(product.segments)));
  Tiles tiles(product.depth);
  for (std::span<const Offsets> rows = product.rows; !rows.empty();) {
    const bool is_tall = rows.size() > kTileRows;
    const std::span<const Offsets> block = rows.first(is_tall ? 2 * kTileRows : kTileRows);
    rows = rows.subspan(block.size());
    const BFloat16* const upper = product.left + block.front().from;
    const BFloat16* const lower = product.left + block[block.size() - kTileRows].from;
    const int64_t first_sum = (block.data() - product.rows.data()) * product.width;
    if (product.is_first) {
      tiles.clear<0>();
      tiles.clear<1>();
      tiles.clear<2>();
      tiles.clear<3>();
    } else {
      load_block<kIsWide>(tiles, is_tall, product.partial + first_sum, product.width);
    }
    // Stores that miss the cache would hold up the next block.
    for (const Offsets& row : block.first(product.is_last ? block.size() : 0))
      __builtin_prefetch(product.output + row.to);
    for (const Offsets& segment : product.segments) {
      const BFloat16* const panel = product.panel + segment.to;
      tiles.load<6>(panel, 2 * product.width);
      tiles.load<4>(upper + segment.from, product.row_pitch);
      tiles.add_products<0, 4, 6>();
      if (kIsWide) tiles.load<7>(panel + 2 * kPairLanes, 2 * product.width);
      if (kIsWide) tiles.add_products<1, 4, 7>();
      if (is_tall) {
        tiles.load<5>(lower + segment.from, product.row_pitch);
        tiles.add_products<2, 5, 6>();
        if (kIsWide) tiles.add_products<3, 5, 7>();
      }
      fetching.step();
      finished.write(rows_per_segment);
    }
    if (!product.is_last) {
      store_block<kIsWide>(tiles, is_tall, product.partial + first_sum, product.width);
      continue;
    }
    finished.write(2 * kTileRows);
    store_block<kIsWide>(tiles, is_tall, sums, kPitch);
    finished.start(block);
  }
  finished.write(2 * kTileRows);
  shared_fetching = fetching;
}

inline void multiply_by_tiles(const PairProduct& product, Fetching& fetching) {
  if (product.columns > kPairLanes) return multiply_tile_blocks<2>(product, fetching);
  multiply_tile_blocks<1>(product, fetching);
}

constexpr PairKernel kVectorKernel{1, 6, 4, multiply_by_vectors};
constexpr PairKernel kTileKernel{kTileRows, 2 * kTileRows, 2, multiply_by_tiles};
