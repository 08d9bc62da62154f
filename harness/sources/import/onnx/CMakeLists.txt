find_package(Protobuf QUIET)
if(Protobuf_FOUND)
  find_package(ONNX QUIET)
endif()
if(NOT ONNX_FOUND)
  message(WARNING "`opjury import` will read no ONNX model: it needs libonnx-dev and libprotobuf-dev")
  return()
endif()

add_executable(opjury-onnx
  attention.cpp folding.cpp inference.cpp main.cpp node.cpp norms.cpp products.cpp rules.cpp
  sequences.cpp sizes.cpp translation.cpp unknowns.cpp value.cpp walker.cpp)
opjury_configure(opjury-onnx)
target_link_libraries(opjury-onnx PRIVATE opjury_harness onnx)
# Optimising protobuf's headers takes far longer than reading a model.
target_compile_options(opjury-onnx PRIVATE -O0)
set_target_properties(opjury-onnx PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS opjury-onnx COMPONENT program)
add_dependencies(opjury opjury-onnx)
