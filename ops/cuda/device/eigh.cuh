#pragma once

// Jacobi's method. Each round rotates n / 2 disjoint pairs at once, as in a round-robin tournament.

#include "ops/cuda/device/stored_matrix.cuh"

namespace opjury::ops::cuda {
namespace {

template <class Entry>
class Jacobi {
 public:
  OPJURY_INLINE Jacobi(int64_t n, Entry* scratch) : n_(n), pairs_((n + 1) / 2), scratch_(scratch) {}

  // Scales the matrix to a largest entry of 1, so that no square overflows.
  OPJURY_INLINE void read(const StoredMatrix<Entry>& x, bool reads_upper) {
    double* const largest = shared_memory<double[kBlockThreads]>();
    largest[threadIdx.x] = 0;
    share_out(n_, n_, [&](int64_t i, int64_t j) {
      const bool is_stored = reads_upper ? i <= j : i >= j;
      const Entry entry = is_stored ? x.read(i, j) : conjugate(x.read(j, i));
      a(i, j) = i == j ? Entry{real_part(entry)} : entry;
      vectors(i, j) = Entry{i == j ? 1.0 : 0.0};
      largest[threadIdx.x] = fmax(largest[threadIdx.x], largest_part(a(i, j)));
    });
    for (unsigned thread = 0; thread < blockDim.x; ++thread) scale_ = fmax(scale_, largest[thread]);
    scale_ = scale_ > 0 && scale_ < INFINITY ? scalbn(1.0, ilogb(scale_)) : 1;
    share_out(n_, n_, [&](int64_t i, int64_t j) { a(i, j) = a(i, j) / scale_; });
  }

  OPJURY_INLINE void diagonalise() {
    // Convergence is quadratic, and takes about ten.
    constexpr int kMostSweeps = 60;
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      bool has_rotated = false;
      for (int64_t round = 0; round < 2 * pairs_ - 1; ++round) has_rotated |= rotate(round);
      if (__syncthreads_or(has_rotated) == 0) return;
    }
  }

  OPJURY_INLINE void write(const StoredMatrix<double>& values,
                           const StoredMatrix<Entry>& eigenvectors) const {
    share_out(n_, [&](int64_t j) {
      const double value = real_part(a(j, j));
      int64_t rank = 0;
      for (int64_t i = 0; i < n_; ++i) {
        // Only a NaN is unordered; its position decides then, as it does a tie.
        const double other = real_part(a(i, i));
        if (other < value || (i < j && !(other > value))) ++rank;
      }
      values.write(0, rank, value * scale_);
      for (int64_t i = 0; i < n_; ++i) eigenvectors.write(i, rank, vectors(i, j));
    });
  }

 private:
  // p < q. An odd n gets one more index, whose partner sits the round out.
  struct Pair {
    int64_t p;
    int64_t q;
  };
  OPJURY_INLINE Pair pair_of(int64_t round, int64_t pair) const {
    const int64_t last = 2 * pairs_ - 1;
    const int64_t up = round + pair < last ? round + pair : round + pair - last;
    const int64_t down = pair == 0 ? last : round >= pair ? round - pair : round - pair + last;
    return {std::min(up, down), std::max(up, down)};
  }

  // Whether this thread found a rotation to make.
  OPJURY_INLINE bool rotate(int64_t round) {
    bool found = false;
    share_out(pairs_, [&](int64_t pair) {
      const Pair at = pair_of(round, pair);
      const double modulus = at.q < n_ ? sqrt(squared_modulus(a(at.p, at.q))) : 0;
      cosine(pair) = Entry{};
      if (!(modulus > 0x1p-53)) return;
      const double theta = (real_part(a(at.q, at.q)) - real_part(a(at.p, at.p))) / (2 * modulus);
      const double tangent = copysign(1.0, theta) / (fabs(theta) + sqrt(theta * theta + 1));
      const double c = 1 / sqrt(tangent * tangent + 1);
      cosine(pair) = Entry{c};
      sine(pair) = a(at.p, at.q) * (tangent * c / modulus);
      found = true;
    });
    // The eigenvectors lie below the matrix, so their columns turn with its own.
    share_out(pairs_, 2 * n_, [&](int64_t pair, int64_t i) {
      const Pair at = pair_of(round, pair);
      if (is_rotated(pair)) turn(a(i, at.p), a(i, at.q), real_part(cosine(pair)), sine(pair));
    });
    share_out(pairs_, n_, [&](int64_t pair, int64_t j) {
      if (!is_rotated(pair)) return;
      const Pair at = pair_of(round, pair);
      turn(a(at.p, j), a(at.q, j), real_part(cosine(pair)), conjugate(sine(pair)));
      if (j == at.p || j == at.q) a(at.p + at.q - j, j) = Entry{};
    });
    return found;
  }

  OPJURY_INLINE static void turn(Entry& p, Entry& q, double c, Entry s) {
    const Entry old = p;
    p = old * c - conjugate(s) * q;
    q = s * old + q * c;
  }

  OPJURY_INLINE Entry& a(int64_t row, int64_t column) const { return scratch_[row * n_ + column]; }
  OPJURY_INLINE Entry& vectors(int64_t row, int64_t column) const { return a(n_ + row, column); }
  OPJURY_INLINE Entry& cosine(int64_t pair) const { return a(2 * n_, pair); }
  OPJURY_INLINE Entry& sine(int64_t pair) const { return a(2 * n_, pairs_ + pair); }
  OPJURY_INLINE bool is_rotated(int64_t pair) const { return real_part(cosine(pair)) > 0; }

  int64_t n_;
  int64_t pairs_;
  Entry* scratch_;
  double scale_ = 0;
};

template <class Entry>
__global__ void decompose_matrices(const __grid_constant__ MatrixJob job) {
  const bool is_single = real_dtype(job.dtype) == DType::f32;
  Entry* scratch = static_cast<Entry*>(job.scratch) + blockIdx.x * job.scratch_entries();
  for (int64_t matrix = blockIdx.x; matrix < job.batch.steps; matrix += gridDim.x) {
    const Offsets at = job.batch.at(matrix).offsets;
    Jacobi<Entry> jacobi(job.n, scratch);
    jacobi.read({job.x, at[0], is_single}, job.reads_upper);
    jacobi.diagonalise();
    jacobi.write({job.eigenvalues, at[2], is_single}, {job.result, at[1], is_single});
  }
}

}  // namespace

void launch_eigh(const MatrixJob& job, Stream stream) {
  launch(is_complex(job.dtype) ? decompose_matrices<Complex128> : decompose_matrices<double>,
         {job.blocks, job.threads(), kBlockThreads * sizeof(double)}, job, stream);
}

}  // namespace opjury::ops::cuda
