// gemm. A block of B is packed to stay in the L2 cache while the rows of A pass by it.

#include "ops/cpu/gemm.h"

#include "ops/cpu/panels.h"
#include "ops/cpu/tasks.h"

namespace opjury::ops::cpu {
namespace {

// How many sequential reads at once a processor's prefetchers follow well.
constexpr int64_t kStreams = 8;

class BlockedGemm : MatrixProduct {
 public:
  BlockedGemm(const MatrixProduct& product, const Machine& machine)
      : MatrixProduct(product),
        isa_(machine.isa()),
        arithmetic_(isa_.arithmetic(accumulator)),
        reads_a_in_place_(dtype == accumulator && a.column <= 1),
        // With few tiles of rows, B is hardly used again, and packing would only add a pass.
        // A narrow B is a panel already.
        reads_b_in_place_(dtype == accumulator && b.column == 1 &&
                          (rows <= 2 * arithmetic_.tile_rows || b.row <= panel_width())),
        writes_c_in_place_(dtype == accumulator && c.column == 1),
        is_ragged_(columns % arithmetic_.lanes != 0) {
    choose_blocks(machine);
    share_among_threads(machine);
  }

  void run(Tensors inputs, Tensors outputs) const {
    const int64_t row_blocks = divide_up(rows, block_rows_);
    share_tasks(threads_, blocks(), [&](Tasks& tasks) {
      Scratch scratch = make_scratch();
      while (const std::optional<int64_t> task = tasks.take()) {
        const int64_t row = *task % row_blocks * block_rows_;
        const int64_t column = *task / row_blocks * block_columns_;
        multiply_block({.a = address_of(inputs[a_input]) + row * a.row,
                        .b = address_of(inputs[b_input]) + column * b.column,
                        .c = address_of(outputs[0]) + (row * c.row + column * c.column),
                        .rows = std::min(block_rows_, rows - row),
                        .columns = std::min(block_columns_, columns - column)},
                       scratch);
      }
    });
  }

 private:
  struct BlockOfC {
    Address a;
    Address b;
    Address c;
    int64_t rows;
    int64_t columns;
  };

  struct Scratch {
    Buffer a;
    Buffer b;
    Buffer c;
    Buffer zeros;
    StepList rows{};
  };

  int64_t panel_width() const { return arithmetic_.panel_vectors * arithmetic_.lanes; }
  int64_t blocks() const {
    return divide_up(rows, block_rows_) * divide_up(columns, block_columns_);
  }

  void choose_blocks(const Machine& machine) {
    const int64_t l1_elements = Machine::l1_bytes() / size_of(accumulator);
    const int64_t l2_elements = Machine::l2_bytes() / size_of(accumulator);
    // A narrow B leaves room for longer runs of A's rows.
    const int64_t packed_depth =
        std::max(l1_elements / 16,
                 reads_a_in_place_ ? l2_elements / 8 / round_up(columns, arithmetic_.lanes) : 0);
    // A wide B in place is read as one stream for each step of the depth, and then C must stay in
    // the cache.
    const bool streams_b = reads_b_in_place_ && b.row > panel_width();
    const int64_t most_depth = streams_b ? kStreams : packed_depth;
    block_depth_ = even_block(depth, machine.block_size(depth, most_depth), 1);
    const int64_t most_columns =
        l2_elements / (streams_b ? 8 * rows : 2 * std::max<int64_t>(block_depth_, 64));
    block_columns_ = even_block(columns, machine.block_size(columns, most_columns),
                                machine.splits_finely() ? arithmetic_.lanes : panel_width());
    block_columns_ = std::min(block_columns_, round_up(columns, arithmetic_.lanes));
    // B is packed again for each block of rows, so those are tall unless they need a buffer.
    const bool buffers_rows = !reads_a_in_place_ || !writes_c_in_place_ || is_ragged_;
    block_rows_ = even_block(rows, machine.block_size(rows, buffers_rows ? 512 : 2048), 1);
  }

  void share_among_threads(const Machine& machine) {
    // Reading B costs about as much as four more rows.
    const auto steps = static_cast<double>((rows + 4) * divide_up(columns, arithmetic_.lanes));
    threads_ = machine.threads_for(steps * static_cast<double>(depth));
    while (blocks() % threads_ != 0 && blocks() < 8 * threads_) {
      // A shallow product mostly writes C, which is quickest in whole rows.
      const int64_t tall = depth <= 64 ? 128 : 4 * block_columns_;
      if (block_columns_ > panel_width() && block_rows_ <= tall) {
        block_columns_ = round_up(block_columns_ / 2, panel_width());
      } else if (block_rows_ > 2 * arithmetic_.tile_rows) {
        block_rows_ = divide_up(block_rows_, 2);
      } else {
        break;
      }
    }
  }

  Scratch make_scratch() const {
    Scratch scratch{
        {accumulator, reads_a_in_place_ ? 0 : block_rows_ * block_depth_},
        {accumulator, reads_b_in_place_ && !is_ragged_
                          ? 0
                          : block_depth_ * round_up(block_columns_, panel_width())},
        {accumulator, writes_c_in_place_ && !is_ragged_ ? 0 : block_rows_ * block_columns_},
        {accumulator, panel_width()}};
    // Stale subnormals in unused lanes would be slow on some processors.
    if (is_ragged_) scratch.b.clear();
    scratch.zeros.clear();
    return scratch;
  }

  // A row-major B is read a few whole rows at a time, which prefetchers can follow.
  void pack_b(Address from, int64_t steps, const Panels& panels, Address to) const {
    const int64_t together = b.column == 1 ? kStreams : steps;
    for (int64_t k = 0; k < steps; k += together) {
      panels.pack(isa_, from + k * b.row, b.column,
                  {{std::min(together, steps - k), b.row, panels.width()}},
                  to + k * panels.width());
    }
  }

  void multiply_block(const BlockOfC& block, Scratch& scratch) const {
    const Panels panels(arithmetic_, block.columns, block_depth_);
    const bool packs_b = !reads_b_in_place_ || block.columns % arithmetic_.lanes != 0;
    const bool buffers_c = !writes_c_in_place_ || panels.is_ragged();
    const Loop down{block.rows, reads_a_in_place_ ? a.row : block_depth_,
                    buffers_c ? block_columns_ : c.row};
    const Offsets only_segment{};
    Product product{
        .rows = scratch.rows.list({down}, {}),
        .segments = {&only_segment, 1},
        .depth = {0, reads_a_in_place_ ? a.column : 1, packs_b ? panels.width() : b.row}};
    for (int64_t k = 0; k < depth; k += block_depth_) {
      const int64_t steps = std::min(block_depth_, depth - k);
      const Address from_a = block.a + k * a.column;
      const Address from_b = block.b + k * b.row;
      if (!reads_a_in_place_) {
        copy_elements(isa_, from_a, scratch.a.start(),
                      {{block.rows, a.row, block_depth_}, {steps, a.column, 1}});
      }
      if (packs_b) pack_b(from_b, steps, panels, scratch.b.start());
      product.scalars = (reads_a_in_place_ ? from_a : scratch.a.start()).bytes;
      product.initial = k == 0 ? scratch.zeros.start().bytes : nullptr;
      product.depth.size = steps;
      multiply_panels(product, panels, packs_b ? scratch.b.start() : from_b,
                      packs_b ? panels.panel_elements() : panels.width(),
                      buffers_c ? scratch.c.start() : block.c);
    }
    if (!buffers_c) return;
    copy_elements(isa_, scratch.c.start(), block.c,
                  {{block.rows, block_columns_, c.row}, {block.columns, 1, c.column}});
  }

  // A few tiles of A stay in the cache while they meet every panel.
  void multiply_panels(Product product, const Panels& panels, Address first_panel,
                       int64_t panel_pitch, Address sums) const {
    const size_t band = 4 * arithmetic_.tile_rows;
    Upcoming nothing{sums.bytes};
    for (auto left = product.rows; !left.empty(); left = left.subspan(product.rows.size())) {
      product.rows = left.first(std::min(band, left.size()));
      for (int64_t panel = 0; panel < panels.count(); ++panel) {
        product.vectors = (first_panel + panel * panel_pitch).bytes;
        product.sums = (sums + panel * panels.width()).bytes;
        product.panel_vectors = panels.vectors(panel);
        product.overlap = panels.overlap(panel);
        arithmetic_.multiply(product, nothing);
      }
    }
  }

  const Primitives& isa_;
  const Arithmetic& arithmetic_;
  bool reads_a_in_place_;
  bool reads_b_in_place_;
  bool writes_c_in_place_;
  // The last block of columns then packs B in any case, and may buffer C.
  bool is_ragged_;
  int threads_ = 1;
  int64_t block_rows_ = 1;
  int64_t block_columns_ = 1;
  int64_t block_depth_ = 1;
};

// Vectors run along C's rows, and computing the transposed product turns them along its columns.
// That decides how full they are, and which matrices have to be transposed. In multiply-adds.
double blocked_cycles(const MatrixProduct& product, int64_t lanes) {
  const auto moving = [&](int64_t height, int64_t width, const MatrixStrides& strides) {
    return strides.column <= 1 ? 0 : 12 * static_cast<double>(height * divide_up(width, lanes));
  };
  // A panel of one vector spends a load on each multiply-add.
  const double vectors = std::max(static_cast<double>(divide_up(product.columns, lanes)), 1.125);
  return static_cast<double>(product.rows * product.depth) * vectors +
         moving(product.rows, product.depth, product.a) +
         moving(product.depth, product.columns, product.b) +
         moving(product.rows, product.columns, product.c);
}

void write_zeros(const Primitives& isa, const Tensor& c) {
  double zero = 0;
  copy_elements(isa, {address_of(&zero).bytes, c.dtype()}, address_of(c),
                {c.shape(), {0, 0}, c.strides()});
}

}  // namespace

Kernel prepare_gemm(const Request& request) {
  const Machine machine(request.context, request.call);
  const Tensor& c = request.outputs[0];
  if (c.size() == 0) return do_nothing;
  if (request.inputs[0].size() == 0) {
    return [=](Tensors /*inputs*/, Tensors outputs) { write_zeros(machine.isa(), outputs[0]); };
  }
  const MatrixProduct tall(request, c.shape()[0] < c.shape()[1]);
  if (suits_dot_products(tall)) return multiply_by_dot_products(machine, tall);
  if (suits_scaled_columns(machine, tall)) return multiply_by_scaled_columns(machine, tall);
  const int64_t lanes = machine.isa().arithmetic(tall.accumulator).lanes;
  const MatrixProduct given(request, false);
  const MatrixProduct transposed(request, true);
  if (machine.pair_kernel() != nullptr) {
    const bool turns = cycles_in_pairs(machine, transposed) < cycles_in_pairs(machine, given);
    return multiply_in_pairs(machine, turns ? transposed : given);
  }
  const bool transposes = blocked_cycles(transposed, lanes) < blocked_cycles(given, lanes);
  return make_kernel<BlockedGemm>(transposes ? transposed : given, machine);
}

}  // namespace opjury::ops::cpu
