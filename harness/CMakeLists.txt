find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)

# A build tree has the data where an installation has it, so one rule finds it in both.
file(RELATIVE_PATH data_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/opjury)
cmake_path(SET data_in_build NORMALIZE ${PROJECT_BINARY_DIR}/bin/${data_from_program})
file(MAKE_DIRECTORY ${data_in_build})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/corpus ${data_in_build}/corpus SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python ${data_in_build}/python SYMBOLIC)
configure_file(version.h.in ${PROJECT_BINARY_DIR}/generated/harness/version.h)

add_library(opjury_plugin INTERFACE)
target_include_directories(opjury_plugin INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
opjury_export(opjury_plugin plugin)

# A folder with a sources.cmake lists its own files there, with the libraries that only they need.
set(sources)
set(private_libraries)
foreach(folder bench case cli import nightly targets)
  include(${folder}/sources.cmake)
endforeach()

opjury_library(opjury_harness
  ${sources}
  campaign/campaign.cpp
  campaign/inquiry.cpp
  campaign/jury.cpp
  campaign/ledger.cpp
  campaign/opinions.cpp
  campaign/slowness.cpp
  campaign/triage.cpp
  diagnose/diagnosis.cpp
  diagnose/location.cpp
  diagnose/needs.cpp
  diagnose/precision_fit.cpp
  generate/breakers.cpp
  generate/choices.cpp
  generate/generator.cpp
  generate/history.cpp
  generate/layouts.cpp
  generate/pair_coverage.cpp
  generate/rapidcheck.cpp
  generate/sizes.cpp
  judge/compare.cpp
  judge/precision.cpp
  judge/problem.cpp
  judge/replies.cpp
  judge/stage.cpp
  judge/trial.cpp
  operators/adaptive_avg_pool.cpp
  operators/bernoulli.cpp
  operators/common.cpp
  operators/concat.cpp
  operators/conv.cpp
  operators/elementwise.cpp
  operators/gemm.cpp
  operators/index_select.cpp
  operators/linalg.cpp
  operators/pool.cpp
  operators/profile.cpp
  operators/reduce.cpp
  operators/reflection_pad.cpp
  operators/reshape.cpp
  operators/spatial.cpp
  operators/var_mean.cpp
  operators/window.cpp
  plugin/cuda_mirror.cpp
  plugin/plugin_target.cpp
  plugin/resolved_call.cpp
  shrink/features.cpp
  shrink/history.cpp
  shrink/passes.cpp
  shrink/shrinker.cpp
  shrink/simplify.cpp
  suite/coverage.cpp
  worker/arena.cpp
  worker/fork_server.cpp
  worker/messages.cpp
  worker/posix.cpp
  worker/process.cpp
  worker/python_messages.cpp
  worker/serve.cpp
  worker/server.cpp
  worker/spawn.cpp
  worker/worker.cpp
  data_folder.cpp)
target_include_directories(opjury_harness PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(opjury_harness
  PUBLIC opjury_ops opjury_naive opjury_reports opjury_plugin rapidcheck
  PRIVATE ${private_libraries} Threads::Threads ${CMAKE_DL_LIBS})

add_executable(opjury cli/main.cpp)
opjury_configure(opjury)
target_link_libraries(opjury PRIVATE opjury_harness)
opjury_export(opjury opjury)

# The harness stays hidden inside it, so that it cannot clash with the code under test.
add_library(opjury_fuzz SHARED plugin/fuzz_callable.cpp)
opjury_configure(opjury_fuzz)
target_link_libraries(opjury_fuzz PUBLIC opjury_plugin PRIVATE opjury_harness)
target_link_options(opjury_fuzz PRIVATE LINKER:--exclude-libs,ALL)
opjury_export(opjury_fuzz fuzz)

install(DIRECTORY include/opjury TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/corpus python DESTINATION ${CMAKE_INSTALL_DATADIR}/opjury
  PATTERN __pycache__ EXCLUDE PATTERN "test_*.py" EXCLUDE PATTERN conftest.py EXCLUDE)

if(OPJURY_BUILD_TESTS)
  add_executable(select_suite suite/select_suite.cpp)
  opjury_configure(select_suite)
  target_link_libraries(select_suite PRIVATE opjury_harness)
endif()

opjury_test(harness_test
  SOURCES case/case_test.cpp diagnose/location_test.cpp generate/generator_test.cpp
          generate/pair_coverage_test.cpp judge/compare_test.cpp
          shrink/shrinker_test.cpp suite/suite_test.cpp
  LIBRARIES opjury_harness)
if(OPJURY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
add_subdirectory(libfuzzer)
