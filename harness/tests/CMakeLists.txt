# Tests of the whole program, in pytest.

# Debian's NumPy and pytest belong to its own interpreter, which may not be the first on PATH.
find_program(OPJURY_TEST_PYTHON python3 HINTS /usr/bin REQUIRED
  DOC "A Python with NumPy, pytest and jsonschema")
get_target_property(dnnl_includes DNNL::dnnl INTERFACE_INCLUDE_DIRECTORIES)
list(GET dnnl_includes 0 dnnl_include)

set(python ${OPJURY_TEST_PYTHON})
function(add_pytest name path)
  add_test(NAME ${name} COMMAND ${python} -m pytest -q ${path})
  set(environment PYTHONDONTWRITEBYTECODE=1
    OPJURY=$<TARGET_FILE:opjury> CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER}
    DNNL_INCLUDE=${dnnl_include} DNNL_LIBRARY=$<TARGET_FILE:DNNL::dnnl> ${ARGN})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${environment}" SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in " TIMEOUT 900)
endfunction()

file(GLOB test_files CONFIGURE_DEPENDS test_*.py)
foreach(path IN LISTS test_files)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name ${path})
  add_pytest(program.${name} ${path})
endforeach()

set(frameworks_python ${PROJECT_SOURCE_DIR}/build/frameworks-env/bin/python)
if(NOT EXISTS ${frameworks_python})
  set(frameworks_python ${OPJURY_TEST_PYTHON})
endif()
add_pytest(program.frameworks ${PROJECT_SOURCE_DIR}/harness/python/tests/test_frameworks.py
  OPJURY_PYTHON=${frameworks_python})

# These import the package beside PyTorch.
if(NOT frameworks_python STREQUAL OPJURY_TEST_PYTHON)
  set(python ${frameworks_python})
  file(GLOB test_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/harness/python/tests/test_*.py)
  # `./dev manual` runs the last three, which need more libraries.
  list(FILTER test_files EXCLUDE REGEX "test_(frameworks|manual|triton|real_kernels)")
  add_pytest(package "${test_files}" PYTHONPATH=${data_in_build}/python)
else()
  add_test(NAME package COMMAND ${CMAKE_COMMAND} -E echo "it needs ./dev frameworks")
  set_tests_properties(package PROPERTIES SKIP_REGULAR_EXPRESSION needs)
endif()

add_subdirectory(${PROJECT_SOURCE_DIR}/examples/consumer ${PROJECT_BINARY_DIR}/examples)
foreach(example library_example avg_pool_plugin rms_norm_plugin kernel_test)
  opjury_configure(${example})
endforeach()

foreach(name buffers_plugin echo_plugin forking_plugin gemm_plugin host_cuda_driver names_plugin
    quantised_plugin variants_plugin)
  add_library(${name} MODULE targets/${name}.c)
  opjury_configure(${name})
  target_link_libraries(${name} PRIVATE opjury::plugin m)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
endforeach()
set_target_properties(host_cuda_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
