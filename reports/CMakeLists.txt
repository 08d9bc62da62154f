find_package(nlohmann_json 3.10 REQUIRED)

opjury_library(opjury_reports
  benchmark_table.cpp
  files.cpp
  folder.cpp
  json.cpp
  json_field.cpp
  json_file.cpp
  known_file.cpp
  read.cpp
  status.cpp
  sum.cpp
  table.cpp
  terminal.cpp)
target_link_libraries(opjury_reports PUBLIC opjury_types nlohmann_json::nlohmann_json PRIVATE fmt::fmt)

add_subdirectory(render)
