find_package(CLI11 REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)

# A build tree has the data where an installation has it, so one rule finds it in both.
file(RELATIVE_PATH data_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/opjury)
cmake_path(SET data_in_build NORMALIZE ${PROJECT_BINARY_DIR}/bin/${data_from_program})
file(MAKE_DIRECTORY ${data_in_build})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/corpus ${data_in_build}/corpus SYMBOLIC)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/python ${data_in_build}/python SYMBOLIC)
# A wheel has the program inside the Python package, and not beside it.
set(package_from_program ${data_from_program}/python/opjury)
if(SKBUILD)
  set(package_from_program ../..)
endif()
configure_file(support/layout.h.in ${PROJECT_BINARY_DIR}/generated/harness/support/layout.h)
configure_file(support/version.h.in ${PROJECT_BINARY_DIR}/generated/harness/support/version.h)

# Every build looks the commit up. So does configuring, for the linters.
set(commit_header ${PROJECT_BINARY_DIR}/generated/harness/support/commit.h)
set(write_commit ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -Doutput=${commit_header}
  -P ${PROJECT_SOURCE_DIR}/cmake/commit.cmake)
execute_process(COMMAND ${write_commit} COMMAND_ERROR_IS_FATAL ANY)
add_custom_target(opjury_commit COMMAND ${write_commit} BYPRODUCTS ${commit_header}
  COMMENT "Looking up the commit" VERBATIM)

add_library(opjury_plugin INTERFACE)
target_include_directories(opjury_plugin INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
opjury_export(opjury_plugin plugin)

opjury_sources(sources
  support case operators problem sources targets judge findings runs frontends/cli)
list(FILTER sources EXCLUDE REGEX "/onnx/|/main\\.cpp$")
opjury_library(opjury_harness ${sources})
add_dependencies(opjury_harness opjury_commit)
target_include_directories(opjury_harness PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(opjury_harness
  PUBLIC opjury_ops opjury_balls opjury_reports opjury_plugin rapidcheck
  PRIVATE opjury_cpu opjury_cuda opjury_cudnn opjury_onednn opjury_render CLI11::CLI11
          Threads::Threads ${CMAKE_DL_LIBS})

add_executable(opjury frontends/cli/main.cpp)
opjury_configure(opjury)
target_link_libraries(opjury PRIVATE opjury_harness)
opjury_export(opjury opjury)
add_subdirectory(sources/import/onnx)

# The schemas that are installed. That of cases gets its operators and dtypes from their tables.
add_executable(write_schemas frontends/schemas/write_schemas.cpp)
opjury_configure(write_schemas)
target_link_libraries(write_schemas PRIVATE opjury_harness)
file(GLOB schemas CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/reports/schemas/*.json)
add_custom_command(OUTPUT ${data_in_build}/schemas/case.schema.json DEPENDS write_schemas ${schemas}
  COMMAND write_schemas ${PROJECT_SOURCE_DIR}/reports/schemas ${data_in_build}/schemas)
target_sources(opjury PRIVATE ${data_in_build}/schemas/case.schema.json)

# The harness stays hidden inside it, so that it cannot clash with the code under test.
add_library(opjury_fuzz SHARED frontends/gtest/fuzz_callable.cpp)
opjury_configure(opjury_fuzz)
target_link_libraries(opjury_fuzz PUBLIC opjury_plugin PRIVATE opjury_harness)
target_link_options(opjury_fuzz PRIVATE LINKER:--exclude-libs,ALL)
opjury_export(opjury_fuzz fuzz)

# For `opjury.assert_close`. It runs beside PyTorch, so it takes only the parts that it needs.
add_library(opjury_judge MODULE frontends/judge_library/judge_call.cpp)
opjury_configure(opjury_judge)
target_link_libraries(opjury_judge PRIVATE opjury_harness)
target_link_options(opjury_judge PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
set_target_properties(opjury_judge PROPERTIES
  CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opjury)
add_dependencies(opjury opjury_judge)
install(TARGETS opjury_judge DESTINATION lib/opjury COMPONENT program)

# For Python workers, which have no signal handler of ours otherwise.
add_library(opjury_faults MODULE targets/worker/fault_note.cpp)
opjury_configure(opjury_faults)
target_include_directories(opjury_faults PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(opjury_faults PRIVATE ${CMAKE_DL_LIBS})
target_link_options(opjury_faults PRIVATE LINKER:--as-needed)
set_target_properties(opjury_faults PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opjury)
add_dependencies(opjury opjury_faults)
install(TARGETS opjury_faults DESTINATION lib/opjury COMPONENT program)

install(DIRECTORY include/opjury TYPE INCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/corpus ${data_in_build}/schemas
  DESTINATION ${CMAKE_INSTALL_DATADIR}/opjury COMPONENT program)
install(DIRECTORY python/opjury DESTINATION ${CMAKE_INSTALL_DATADIR}/opjury/python
  PATTERN __pycache__ EXCLUDE)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER tests EXCLUDE REGEX "added_operator|check_cases")
opjury_test(harness_test SOURCES ${tests} LIBRARIES opjury_harness)
set_source_files_properties(tests/plugin_abi_test.cpp PROPERTIES
  COMPILE_DEFINITIONS OPJURY_DOCS="${PROJECT_SOURCE_DIR}/docs")
# Apart, since the others walk the registry that these add to.
opjury_test(added_operator_test SOURCES tests/added_operator_test.cpp LIBRARIES opjury_harness)
opjury_test(check_test SOURCES sources/generate/check_cases_test.cpp LIBRARIES opjury_harness)
if(OPJURY_BUILD_TESTS)
  add_subdirectory(tests)
endif()
add_subdirectory(frontends/libfuzzer)
