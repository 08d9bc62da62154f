# What every target of this project shares: the language level, warnings and include root.

function(opjury_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  # Sizes are int64_t and containers count in size_t, so the two meet in every loop.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wfloat-conversion -Wno-sign-compare -Wno-missing-field-initializers
    $<$<BOOL:${OPJURY_WERROR}>:-Werror>)
  # Else GCC inlines no public function into position-independent code.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-semantic-interposition>)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    POSITION_INDEPENDENT_CODE ON
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# opjury_library(NAME SOURCES...)
function(opjury_library name)
  add_library(${name} STATIC ${ARGN})
  opjury_configure(${name})
  # Where CMAKE_UNITY_BUILD is on, each folder is one translation unit. Most of the time to compile
  # or lint a small file goes to the standard headers.
  set_target_properties(${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${name}_${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# The sources in these folders and below them, without their tests. A new file needs no entry.
function(opjury_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  list(FILTER found EXCLUDE REGEX "_test\\.cpp$")
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Makes a target opjury::NAME, both in this build and once installed.
function(opjury_export target name)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL EXECUTABLE)
    add_executable(opjury::${name} ALIAS ${target})
  else()
    add_library(opjury::${name} ALIAS ${target})
  endif()
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} EXPORT opjury-targets RUNTIME COMPONENT program)
endfunction()

# opjury_test(NAME SOURCES ... LIBRARIES ...)
function(opjury_test name)
  if(NOT OPJURY_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  opjury_configure(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  # Optimising GoogleTest's macros takes far longer than running them.
  target_compile_options(${name} PRIVATE -O0)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endfunction()
