list(APPEND sources
  import/batch_file.cpp
  import/batch_settings.cpp
  import/descriptor.cpp
  import/harvest.cpp
  import/import.cpp
  import/matmul.cpp
  import/memory.cpp
  import/neighbour_steps.cpp
  import/neighbours.cpp
  import/onnx_model.cpp
  import/primitive.cpp
  import/verbose_log.cpp
  import/words.cpp)

add_subdirectory(import/onnx)
opjury_test(import_test SOURCES import/neighbours_test.cpp LIBRARIES opjury_harness)
