# fuzz_ops and fuzz_readers. The build's own flags choose the sanitizers; this file keeps them, and
# libFuzzer's counters, to the code that is fuzzed.

set(instrumented ${CMAKE_CURRENT_SOURCE_DIR}/instrumented.txt)

function(mark_as_fuzzed)
  foreach(target IN LISTS ARGN)
    # Checks as calls take a fraction of the time to compile.
    target_compile_options(${target} PRIVATE
      -fsanitize-ignorelist=${instrumented} -fsanitize-coverage-allowlist=${instrumented}
      "SHELL:-mllvm -asan-instrumentation-with-call-threshold=0"
      -ffunction-sections -Wno-pass-failed -Wno-unused-command-line-argument)
  endforeach()
endfunction()

function(mark_as_not_fuzzed)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE
      -fno-sanitize=all -g0 -ffunction-sections -fdata-sections -Wno-unused-command-line-argument)
  endforeach()
endfunction()

# harness_part(NAME INCLUDE_REGEX EXCLUDE_REGEX): some of opjury_harness, without its command line.
function(harness_part name included excluded)
  get_target_property(sources opjury_harness SOURCES)
  list(FILTER sources INCLUDE REGEX ${included})
  list(FILTER sources EXCLUDE REGEX ${excluded})
  list(TRANSFORM sources PREPEND ../../)
  opjury_library(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(${name} PUBLIC opjury_balls opjury_reports opjury_plugin rapidcheck)
endfunction()

function(add_fuzzer name)
  add_executable(${name} ${ARGN})
  opjury_configure(${name})
  target_link_libraries(${name} PRIVATE opjury_judging)
  # Dropping unused functions spares linking the rest of the harness, which only they call.
  target_link_options(${name} PRIVATE ${OPJURY_FUZZING_ENGINE} LINKER:--gc-sections)
endfunction()

set(ops_libraries opjury_types opjury_infer opjury_cpu opjury_ops)
mark_as_fuzzed(${ops_libraries})
foreach(library IN LISTS ops_libraries)
  # The values that a kernel compares are nowhere in the fuzzer's bytes.
  target_compile_options(${library} PRIVATE -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
  if(OPJURY_OPS_COVERAGE)
    target_compile_options(${library} PRIVATE
      -fprofile-instr-generate=/dev/null -fcoverage-mapping -fprofile-list=${instrumented})
    target_link_options(${library} INTERFACE -fprofile-instr-generate)
  endif()
endforeach()

# Eigen's own vector code is slow to build, and not ours to fuzz.
target_compile_definitions(opjury_cpu PRIVATE EIGEN_DONT_VECTORIZE)

# Our vector code is built again for each instruction set. One of each width runs all its lines,
# and AddressSanitizer checks its pointers where they are used.
get_target_property(vector_sources opjury_cpu SOURCES)
list(FILTER vector_sources INCLUDE REGEX ^vector/)
list(TRANSFORM vector_sources PREPEND ${PROJECT_SOURCE_DIR}/ops/cpu/)
set_source_files_properties(${vector_sources} TARGET_DIRECTORY opjury_cpu PROPERTIES
  COMPILE_DEFINITIONS "HWY_BROKEN_TARGETS=HWY_SSSE3;HWY_BROKEN_EMU128=1;OPJURY_ROLLED_LOOPS"
  COMPILE_OPTIONS
    "-fno-sanitize=pointer-overflow,null,alignment,object-size;-fno-sanitize-address-use-after-scope")

set(readers "^sources/files/(case_files|case_reader|records)\\.|^problem/limits\\.|^sources/import/")
harness_part(opjury_readers ${readers} "onnx|import/import\\.")
harness_part(opjury_judging
  "^(support|case|operators|problem|sources|judge)/|^targets/(target|worker/(arena|fault_report|server)|builtin/cpu(_api)?)\\."
  "${readers}|neighbour|pair_coverage|slowness|worker_set")
target_link_libraries(opjury_readers PUBLIC opjury_judging)
target_link_libraries(opjury_judging PUBLIC opjury_readers opjury_ops)

add_fuzzer(fuzz_ops ${kernel_entry} ops_targets.cpp)
add_fuzzer(fuzz_readers readers_entry.cpp)
target_link_libraries(fuzz_readers PRIVATE opjury_render)

mark_as_fuzzed(opjury_readers opjury_reports opjury_render)
mark_as_not_fuzzed(opjury_naive opjury_balls opjury_judging fuzz_ops fuzz_readers)
