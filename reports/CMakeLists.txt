find_package(nlohmann_json 3.10 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
opjury_library(opjury_reports ${sources})
target_link_libraries(opjury_reports PUBLIC opjury_types nlohmann_json::nlohmann_json PRIVATE fmt::fmt)

add_subdirectory(render)
