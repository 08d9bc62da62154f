find_package(CLI11 REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)

# A build tree has the data where an installation has it, so one rule finds it in both.
file(RELATIVE_PATH data_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/opjury)
cmake_path(SET data_in_build NORMALIZE ${PROJECT_BINARY_DIR}/bin/${data_from_program})
file(MAKE_DIRECTORY ${data_in_build})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/corpus ${data_in_build}/corpus SYMBOLIC)
configure_file(version.h.in ${PROJECT_BINARY_DIR}/generated/harness/version.h)

opjury_library(opjury_harness
  campaign/benchmark.cpp
  campaign/campaign.cpp
  campaign/jury.cpp
  campaign/ledger.cpp
  campaign/opinions.cpp
  campaign/triage.cpp
  case/aliasing.cpp
  case/case.cpp
  case/case_files.cpp
  case/case_reader.cpp
  case/case_writer.cpp
  case/edit.cpp
  case/fill.cpp
  case/json_field.cpp
  cli/cli.cpp
  cli/commands.cpp
  cli/generated.cpp
  cli/quantities.cpp
  cli/session.cpp
  cli/suite.cpp
  generate/breakers.cpp
  generate/choices.cpp
  generate/generator.cpp
  generate/layouts.cpp
  generate/rapidcheck.cpp
  judge/compare.cpp
  judge/problem.cpp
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
  shrink/features.cpp
  shrink/passes.cpp
  shrink/shrinker.cpp
  shrink/simplify.cpp
  targets/cpu.cpp
  targets/naive.cpp
  targets/onednn.cpp
  targets/target.cpp
  worker/arena.cpp
  worker/messages.cpp
  worker/posix.cpp
  worker/serve.cpp
  worker/worker.cpp
)
target_include_directories(opjury_harness PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(opjury_harness
  PUBLIC opjury_ops opjury_naive opjury_reports rapidcheck
  PRIVATE opjury_onednn CLI11::CLI11 Threads::Threads)

add_executable(opjury cli/main.cpp)
opjury_configure(opjury)
target_link_libraries(opjury PRIVATE opjury_harness)
set_target_properties(opjury PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS opjury)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/corpus DESTINATION ${CMAKE_INSTALL_DATADIR}/opjury)
