#!/bin/bash
# Builds the fuzzers into $OUT, with ClusterFuzzLite's compiler and flags. It starts in the checkout.
set -euo pipefail

# The system's libraries are built with libstdc++, and the image's clang has no OpenMP of its own.
openmp_header=$(find /usr/lib/llvm-*/lib/clang -name omp.h -print -quit)
openmp_library=$(find /usr/lib/llvm-*/lib -name libomp.so -print -quit)
mkdir -p "$WORK/include" "$OUT/lib"
cp "$openmp_header" "$WORK/include"

# DT_RPATH, unlike DT_RUNPATH, also serves the libraries that a library needs.
# shellcheck disable=SC2016 # $ORIGIN is the loader's
cmake -S . -B "$WORK/build" -G Ninja \
  -DCMAKE_CXX_FLAGS="$CXXFLAGS -stdlib=libstdc++ -isystem $WORK/include" \
  -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags \
  -DCMAKE_BUILD_WITH_INSTALL_RPATH=ON -DCMAKE_INSTALL_RPATH='$ORIGIN/lib' -DCMAKE_UNITY_BUILD=ON \
  -DOpenMP_CXX_FLAGS=-fopenmp=libomp -DOpenMP_CXX_LIB_NAMES=omp -DOpenMP_omp_LIBRARY="$openmp_library" \
  -DOPJURY_BUILD_TESTS=OFF -DOPJURY_CUDA=OFF -DOPJURY_FUZZING_ENGINE="$LIB_FUZZING_ENGINE"
cmake --build "$WORK/build" --target fuzz_ops fuzz_readers

for entry in ops readers; do
  fuzzer=$WORK/build/bin/fuzz_$entry
  cp "$fuzzer" "$OUT"
  # The machine that runs them has the C library, and none of the packages above.
  ldd "$fuzzer" | awk '/lib(fmt|hwy|omp|stdc\+\+)/ { print $3 }' | xargs cp -L -t "$OUT/lib"
  harness/frontends/libfuzzer/seeds $entry "$WORK/seeds/$entry"
  rm -f "$OUT/fuzz_${entry}_seed_corpus.zip"
  zip -qjr "$OUT/fuzz_${entry}_seed_corpus.zip" "$WORK/seeds/$entry"
  printf '[libfuzzer]\nmax_len = 16384\n' > "$OUT/fuzz_$entry.options"
done
