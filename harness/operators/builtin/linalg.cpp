#include <algorithm>

#include "harness/case/data_classes.h"
#include "harness/case/fill_bits.h"
#include "harness/operators/builtin/common.h"
#include "ops/enums.h"

namespace opjury::harness {
namespace {

void draw_matrices(Choices& choices, DType dtype, Case& test) {
  Dims shape(choices.pick({0, 0, 1, 1, 2, 3}));
  for (int64_t& size : shape) size = choices.chance(2) ? 0 : choices.between(1, 3);
  int64_t size = choices.chance(12) ? choices.edge_size(32) : choices.between(1, 7);
  if (choices.chance(2)) size = 0;
  shape.insert(shape.end(), 2, size);
  add_input(test, dtype, shape);
}

void draw_eigh(Choices& choices, DType dtype, Case& test) {
  draw_matrices(choices, dtype, test);
  const std::string_view uplo = choices.pick(ops::kTriangleNames);
  choices.write(test.attrs, "uplo", choices.spelling(uplo), uplo == "L");
}

// Makes a matrix well conditioned by its diagonal alone, which keeps most structures. One that is
// `left_as_drawn` changes only if it has a line of zeros.
void strengthen_diagonal(std::span<double> matrix, int64_t size, int64_t parts, bool left_as_drawn,
                         bool is_definite) {
  std::vector<double> lines(2 * size);  // the sum of magnitudes in each row, then in each column
  int64_t nonzero = 0;
  for (int64_t element = 0; element < size * size; ++element) {
    double magnitude = 0;
    for (double part : matrix.subspan(element * parts, parts)) magnitude += std::abs(part);
    lines[element / size] += magnitude;
    lines[size + element % size] += magnitude;
    nonzero += magnitude != 0 ? 1 : 0;
  }
  if (std::ranges::count(lines, 0) == 0 && (left_as_drawn || nonzero == size)) return;
  const double largest = *std::ranges::max_element(lines);
  for (int64_t i = 0; i < size; ++i) {
    double& entry = matrix[(i * size + i) * parts];
    const double strong = std::abs(entry) + (largest > 0 ? largest : 1);
    entry = is_definite || entry >= 0 ? strong : -strong;
  }
}

void fill_invertible_structure(const Case& test, Values& values) {
  const int64_t size = values.shape.back();
  const int64_t entries = size * size * values.parts();
  const uint64_t form = class_roll(test.fill.seed, 0, 32, 4);
  for (int64_t start = 0; start < std::ssize(values.reals); start += entries) {
    strengthen_diagonal(std::span(values.reals).subspan(start, entries), size, values.parts(),
                        form == 0 && size <= 8, form > 1);
  }
}

// Adds a large entry to each row, along a shifted diagonal: the matrix is then well conditioned,
// and needs pivoting. Small matrices are often left as drawn, for a spread of conditioning.
void fill_invertible(const Case& test, size_t input, Values& values) {
  const int64_t size = values.shape.back();
  if (test.fill.kind == FillKind::structured) return fill_invertible_structure(test, values);
  if (values.size() == 0 || (size > 1 && size <= 8 && test.fill.seed % 4 == 3)) return;
  const double boost = test.fill.kind == FillKind::exact ? 100 * size : 16 * size;
  for (int64_t row = 0; row < values.size() / size; ++row) {
    const uint64_t shift = fill_bits(test.fill.seed, input, row / size) % size;
    double* entries = &values.reals[row * size * values.parts()];
    double& entry = entries[(row + shift) % size * values.parts()];
    entry += entry < 0 ? -boost : boost;
    if (shift != 0 && test.fill.seed % 2 == 0) entries[row % size * values.parts()] = 0;
  }
}

// Often adds repeated eigenvalues, by making the matrix diagonal or a constant.
void fill_spectrum(const Case& test, size_t, Values& values) {
  const int64_t size = values.shape.back();
  if (values.size() == 0 || test.fill.kind != FillKind::exact || test.fill.seed % 4 != 3) return;
  for (int64_t entry = 0; entry < std::ssize(values.reals); ++entry) {
    const int64_t element = entry / values.parts();
    const bool is_diagonal = element / size % size == element % size;
    const bool is_imaginary = entry % values.parts() == 1;
    values.reals[entry] = is_diagonal ? 3 : is_imaginary ? 0 : test.fill.seed / 4 % 2;
  }
}

std::vector<Extent> matrix_extents(const Case& test) {
  const int64_t rank = rank_of(test);
  std::vector<Extent> extents;
  for (int64_t axis = 0; axis < rank - 2; ++axis)
    add_extent(extents, test, kBatch, {Site::size(0, axis)});
  add_extent(extents, test, kPlainSize, {Site::size(0, rank - 1), Site::size(0, rank - 2)});
  return extents;
}

bool break_nonzero_lines(Choices& choices, Case& test) {
  Values values(test.dtype(), test.shape(0));
  if (values.size() == 0 || values.size() > 256) return false;
  const int64_t size = values.shape.back();
  const int64_t matrix = choices.between(0, values.size() / size / size - 1);
  const int64_t line = choices.between(0, size - 1);
  const bool is_row = choices.chance(50);
  for (int64_t i = 0; i < values.size(); ++i) {
    const int64_t row = i / size % size;
    const int64_t column = i % size;
    const bool is_zero = i / size / size == matrix && (is_row ? row : column) == line;
    values.reals[i * values.parts()] = is_zero ? 0 : row == column ? 2 * size : 1;
  }
  test.inputs[0].data = values;
  return true;
}

Operator matrix_operator(Signature signature, const naive::Oracle& oracle, Drawing drawing) {
  prepend(drawing.breakers, {always("the rank is at least 2",
                                    [](Choices& choices, Case& test) {
                                      test.shape(0).resize(choices.pick({1, 1, 0}));
                                    }),
                             always("the matrices are square", [](Choices& choices, Case& test) {
                               nudge(choices, test.shape(0).back(), 0);
                             })});
  return {std::move(signature), oracle, std::move(drawing), {matrix_extents, without_each_axis}};
}

}  // namespace

Operator inverse_operator() {
  Operator op = matrix_operator({"inverse", {kWideFloats | kComplex}}, naive::kInverse,
                                {.small = draw_matrices,
                                 .breakers = {{"no row or column is zero", break_nonzero_lines}},
                                 .adapt_fill = fill_invertible});
  op.may_run_in_place = true;
  return op;
}

Operator eigh_operator() {
  const AttributeSpec uplo{.name = "uplo",
                           .type = AttributeSpec::choice,
                           .usual = std::string(ops::kTriangleNames[0]),
                           .fields = {&OpjuryCall::upper},
                           .choices = {ops::kTriangleNames.begin(), ops::kTriangleNames.end()}};
  Operator op = matrix_operator(
      {"eigh", {kWideFloats | kComplex}, {{"X"}}, {{"values"}, {"vectors"}}, {uplo}}, naive::kEigh,
      {.small = draw_eigh,
       .breakers = {bad_enum("uplo", {"", "X", "lower"})},
       .adapt_fill = fill_spectrum});
  op.features.counted = {counted_attribute("uplo")};
  return op;
}

}  // namespace opjury::harness
