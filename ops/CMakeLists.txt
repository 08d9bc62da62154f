# The plain types: all of ops/ that the oracles and reports may use.
opjury_library(opjury_types call.cpp dtype.cpp layout.cpp tensor.cpp text.cpp)
target_link_libraries(opjury_types PRIVATE fmt::fmt)

opjury_sources(sources infer)
opjury_library(opjury_infer ${sources})
target_link_libraries(opjury_infer PUBLIC opjury_types PRIVATE fmt::fmt)

add_subdirectory(cpu)
add_subdirectory(cuda)

opjury_library(opjury_ops ops.cpp run.cpp)
target_link_libraries(opjury_ops PUBLIC opjury_types PRIVATE opjury_infer opjury_cpu opjury_cuda fmt::fmt)

# What other projects link: one shared library, so that they need none of its build dependencies.
add_library(opjury_ops_shared SHARED $<TARGET_OBJECTS:opjury_ops> $<TARGET_OBJECTS:opjury_types>)
opjury_configure(opjury_ops_shared)
target_include_directories(opjury_ops_shared INTERFACE
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/opjury>)
target_link_libraries(opjury_ops_shared PRIVATE opjury_infer opjury_cpu opjury_cuda fmt::fmt)
set_target_properties(opjury_ops_shared PROPERTIES OUTPUT_NAME opjury_ops)
opjury_export(opjury_ops_shared ops)
install(
  FILES call.h context.h dtype.h enums.h error.h float8.h float16.h layout.h ops.h run.h tensor.h
  DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/opjury/ops)

opjury_test(ops_test SOURCES ops_test.cpp types_test.cpp LIBRARIES opjury_ops)
