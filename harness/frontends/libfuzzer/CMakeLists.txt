set(OPJURY_FUZZING_ENGINE "" CACHE STRING "What links libFuzzer. With it, the fuzzers are built")
option(OPJURY_OPS_COVERAGE "Have fuzz_ops count the lines and branches of ops/ that run" OFF)

set(kernel_entry fenced.cpp inputs.cpp kernel_entry.cpp)

# All of a plugin's fuzzer but the plugin and libFuzzer. It is not instrumented, so any compiler
# can build it.
add_library(opjury_libfuzzer SHARED ${kernel_entry} plugin_targets.cpp)
opjury_configure(opjury_libfuzzer)
target_link_libraries(opjury_libfuzzer PUBLIC opjury_plugin PRIVATE opjury_harness)
target_link_options(opjury_libfuzzer PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(opjury_libfuzzer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
opjury_export(opjury_libfuzzer libfuzzer)

if(OPJURY_FUZZING_ENGINE)
  include(fuzzers.cmake)
else()
  # Never linked: it shows the fuzzers' own sources to the linter.
  add_library(opjury_fuzzer_sources OBJECT EXCLUDE_FROM_ALL ops_targets.cpp readers_entry.cpp)
  opjury_configure(opjury_fuzzer_sources)
  target_link_libraries(opjury_fuzzer_sources PRIVATE opjury_harness)
endif()
