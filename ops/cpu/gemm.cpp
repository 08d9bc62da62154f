// gemm. A block of B is packed to stay in the L2 cache while the rows of A pass by it.

#include <vector>

#include "ops/cpu/machine.h"
#include "ops/cpu/panels.h"

namespace opjury::ops::cpu {
namespace {

// How many sequential reads at once a processor's prefetchers follow well.
constexpr int64_t kStreams = 8;

struct MatrixStrides {
  int64_t row;
  int64_t column;
};

MatrixStrides matrix_strides(const Tensor& matrix, bool transposed) {
  return {stride_of(matrix, transposed ? 1 : 0), stride_of(matrix, transposed ? 0 : 1)};
}

class Gemm {
 public:
  Gemm(const Request& request, const Machine& machine)
      : isa_(machine.isa()),
        accumulator_(accumulator_of(request.inputs[0].dtype())),
        arithmetic_(isa_.arithmetic(accumulator_)),
        depth_(request.inputs[0].shape()[1]) {
    const Tensor& c = request.outputs[0];
    transposed_ = prefers_transposed(c);
    rows_ = c.shape()[transposed_ ? 1 : 0];
    columns_ = c.shape()[transposed_ ? 0 : 1];
    a_ = matrix_strides(request.inputs[transposed_ ? 1 : 0], transposed_);
    b_ = matrix_strides(request.inputs[transposed_ ? 0 : 1], transposed_);
    c_ = matrix_strides(c, transposed_);
    const bool is_native = c.dtype() == accumulator_;
    reads_a_in_place_ = is_native && a_.column <= 1;
    // With one tile of rows, each element of B is used once, and packing would only add a pass.
    reads_b_in_place_ = is_native && b_.column == 1 && rows_ <= arithmetic_.tile_rows;
    writes_c_in_place_ = is_native && c_.column == 1;
    choose_blocks(machine);
  }

  void run(Tensors inputs, Tensors outputs) const {
    const Address a = address_of(inputs[transposed_ ? 1 : 0]);
    const Address b = address_of(inputs[transposed_ ? 0 : 1]);
    const int64_t row_blocks = divide_up(rows_, block_rows_);
    parallel_for(threads_, row_blocks * divide_up(columns_, block_columns_), [&](Range tasks) {
      Scratch scratch = make_scratch();
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        const int64_t row = task % row_blocks * block_rows_;
        const int64_t column = task / row_blocks * block_columns_;
        multiply_block(a + row * a_.row, b + column * b_.column,
                       address_of(outputs[0]) + (row * c_.row + column * c_.column),
                       std::min(block_rows_, rows_ - row),
                       std::min(block_columns_, columns_ - column), scratch);
      }
    });
  }

 private:
  struct Scratch {
    Buffer a;
    Buffer b;
    Buffer sums;
    Buffer zeros;
    StepList rows{};
  };

  // Vectors run along C's rows. Computing the transposed product turns them along its columns.
  bool prefers_transposed(const Tensor& c) const {
    const int64_t m = c.shape()[0];
    const int64_t n = c.shape()[1];
    if (std::min(m, n) < arithmetic_.lanes)
      return n * round_up(m, arithmetic_.lanes) < m * round_up(n, arithmetic_.lanes);
    return c.strides()[0] < c.strides()[1];
  }

  void choose_blocks(const Machine& machine) {
    const int64_t size = size_of(accumulator_);
    const int64_t panel_width = arithmetic_.panel_vectors * arithmetic_.lanes;
    threads_ =
        machine.threads_for(static_cast<double>(rows_ + 4) * static_cast<double>(columns_) *
                            static_cast<double>(depth_) / static_cast<double>(arithmetic_.lanes));
    // B in place is read as one stream for each step of the depth.
    block_depth_ = even_block(
        depth_,
        machine.block_size(depth_, reads_b_in_place_ ? kStreams : Machine::l1_bytes() / 16 / size),
        1);
    const int64_t most_columns =
        reads_b_in_place_ ? Machine::l2_bytes() / 8 / size / rows_
                          : Machine::l2_bytes() / 2 / size / std::max<int64_t>(block_depth_, 64);
    block_columns_ = even_block(columns_, machine.block_size(columns_, most_columns),
                                machine.splits_finely() ? arithmetic_.lanes : panel_width);
    block_columns_ = std::min(block_columns_, round_up(columns_, arithmetic_.lanes));
    const bool buffers_rows = !reads_a_in_place_ || !writes_c_in_place_;
    block_rows_ = even_block(rows_, machine.block_size(rows_, buffers_rows ? 512 : 2048), 1);

    const auto tasks = [&] {
      return divide_up(rows_, block_rows_) * divide_up(columns_, block_columns_);
    };
    while (tasks() % threads_ != 0 && tasks() < 8 * threads_) {
      if (block_columns_ > panel_width && 4 * block_columns_ >= block_rows_) {
        block_columns_ = round_up(block_columns_ / 2, panel_width);
      } else if (block_rows_ > 2 * arithmetic_.tile_rows) {
        block_rows_ = divide_up(block_rows_, 2);
      } else {
        break;
      }
    }
  }

  Scratch make_scratch() const {
    const int64_t pitch = round_up(block_columns_, arithmetic_.panel_vectors * arithmetic_.lanes);
    const bool is_ragged = columns_ % arithmetic_.lanes != 0;
    Scratch scratch{
        {accumulator_, reads_a_in_place_ ? 0 : block_rows_ * block_depth_},
        {accumulator_, block_depth_ * pitch},
        {accumulator_, writes_c_in_place_ && !is_ragged ? 0 : block_rows_ * block_columns_},
        {accumulator_, arithmetic_.panel_vectors * arithmetic_.lanes}};
    // Stale subnormals in unused lanes would be slow on some processors.
    if (is_ragged) scratch.b.clear();
    scratch.zeros.clear();
    return scratch;
  }

  // A row-major B is read a few whole rows at a time, which prefetchers can follow.
  void pack(Address b, int64_t depth, const Panels& panels, Address packed) const {
    const int64_t rows = b_.column == 1 ? kStreams : depth;
    for (int64_t k = 0; k < depth; k += rows) {
      panels.pack(isa_, b + k * b_.row, b_.column,
                  {{std::min(rows, depth - k), b_.row, panels.width()}},
                  packed + k * panels.width());
    }
  }

  void multiply_block(Address a, Address b, Address c, int64_t rows, int64_t columns,
                      Scratch& scratch) const {
    const Panels panels(arithmetic_, columns, block_depth_);
    const bool packs_b = !reads_b_in_place_ || panels.is_ragged();
    const bool buffers_c = !writes_c_in_place_ || panels.is_ragged();
    const Address sums = buffers_c ? scratch.sums.start() : c;
    const auto offsets = scratch.rows.list(
        {{rows, reads_a_in_place_ ? a_.row : block_depth_, buffers_c ? block_columns_ : c_.row}},
        {});
    Upcoming upcoming{scratch.zeros.start().bytes};
    const Offsets whole_depth{};
    for (int64_t k = 0; k < depth_; k += block_depth_) {
      const int64_t depth = std::min(block_depth_, depth_ - k);
      Address scalars = a + k * a_.column;
      if (!reads_a_in_place_) {
        copy_elements(isa_, scalars, scratch.a.start(),
                      {{rows, a_.row, block_depth_}, {depth, a_.column, 1}});
        scalars = scratch.a.start();
      }
      if (packs_b) pack(b + k * b_.row, depth, panels, scratch.b.start());
      // A few tiles of A stay in the cache while they meet every panel.
      const int64_t band = 4 * arithmetic_.tile_rows;
      for (int64_t row = 0; row < rows; row += band) {
        for (int64_t panel = 0; panel < panels.count(); ++panel) {
          const int64_t column = panel * panels.width();
          arithmetic_.multiply({.scalars = scalars.bytes,

                                .vectors = (packs_b ? scratch.b + panel * panels.panel_elements()
                                                    : b + (k * b_.row + column))
                                               .bytes,
                                .sums = (sums + column).bytes,

                                .initial = k == 0 ? scratch.zeros.start().bytes : nullptr,
                                .rows = offsets.subspan(row, std::min(band, rows - row)),
                                .segments = {&whole_depth, 1},
                                .depth = {depth, reads_a_in_place_ ? a_.column : 1,
                                          packs_b ? panels.width() : b_.row},
                                .panel_vectors = panels.vectors(panel)},
                               upcoming);
        }
      }
    }
    if (buffers_c)
      copy_elements(isa_, sums, c, {{rows, block_columns_, c_.row}, {columns, 1, c_.column}});
  }

  const Primitives& isa_;
  DType accumulator_;
  const Arithmetic& arithmetic_;
  int64_t depth_;
  // Everything below describes the product as it is computed, transposed or not.
  bool transposed_;
  int64_t rows_;
  int64_t columns_;
  MatrixStrides a_;
  MatrixStrides b_;
  MatrixStrides c_;
  bool reads_a_in_place_;
  bool reads_b_in_place_;
  bool writes_c_in_place_;
  int threads_;
  int64_t block_rows_;
  int64_t block_columns_;
  int64_t block_depth_;
};

// A few dot products for each row of a large matrix whose rows run along the depth. The
// micro-kernel would have to transpose it, or leave most lanes empty.
class DotProducts {
 public:
  static constexpr int64_t kMostColumns = 4;

  static bool suits(const Request& request, bool transposed) {
    const Tensor& a = request.inputs[transposed ? 1 : 0];
    return matrix_strides(a, transposed).column == 1 && request.inputs[0].shape()[1] >= 64 &&
           request.outputs[0].shape()[transposed ? 0 : 1] <= kMostColumns;
  }

  DotProducts(const Request& request, const Machine& machine, bool transposed)
      : machine_(machine),
        transposed_(transposed),
        depth_(request.inputs[0].shape()[1]),
        rows_(request.outputs[0].shape()[transposed ? 1 : 0]),
        columns_(request.outputs[0].shape()[transposed ? 0 : 1]) {}

  void run(Tensors inputs, Tensors outputs) const {
    const Tensor& a = inputs[transposed_ ? 1 : 0];
    const Tensor& b = inputs[transposed_ ? 0 : 1];
    const Primitives& isa = machine_.isa();
    const DType accumulator = accumulator_of(a.dtype());
    const MatrixStrides b_strides = matrix_strides(b, transposed_);
    const MatrixStrides c_strides = matrix_strides(outputs[0], transposed_);
    RowBuffer b_buffer(isa, &Loop::from, accumulator, columns_ * depth_);
    const Address columns =
        b_buffer.read(address_of(b), {{columns_, b_strides.column, 0}, {depth_, b_strides.row, 0}});
    parallel_for(machine_.threads_for_bytes(a.size() * size_of(a.dtype())), rows_, [&](Range rows) {
      RowBuffer a_buffer(isa, &Loop::from, accumulator, depth_);
      std::vector<double> sums;
      for (int64_t i = rows.begin; i < rows.end; ++i) {
        const Address row =
            a_buffer.read(address_of(a) + i * matrix_strides(a, transposed_).row, {{depth_, 1, 0}});
        for (int64_t j = 0; j < columns_; ++j)
          sums.push_back(
              isa.arithmetic(accumulator).dot(row.bytes, (columns + j * depth_).bytes, depth_));
      }
      copy_elements(isa, address_of(sums.data()),
                    address_of(outputs[0]) + rows.begin * c_strides.row,
                    {{rows.size(), columns_, c_strides.row}, {columns_, 1, c_strides.column}});
    });
  }

 private:
  Machine machine_;
  bool transposed_;
  int64_t depth_;
  int64_t rows_;
  int64_t columns_;
};

}  // namespace

Kernel prepare_gemm(const Request& request) {
  const Machine machine(request.context);
  if (request.outputs[0].size() == 0) return do_nothing;
  const bool is_wide = request.outputs[0].shape()[0] < request.outputs[0].shape()[1];
  if (DotProducts::suits(request, is_wide))
    return make_kernel<DotProducts>(request, machine, is_wide);
  if (request.inputs[0].size() > 0) return make_kernel<Gemm>(request, machine);
  return [=](Tensors /*inputs*/, Tensors outputs) {
    const Tensor& c = outputs[0];
    double zero = 0;
    copy_elements(machine.isa(), {address_of(&zero).bytes, c.dtype()}, address_of(c),
                  {c.shape(), {0, 0}, c.strides()});
  };
}

}  // namespace opjury::ops::cpu
