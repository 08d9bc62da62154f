# The page's style and scripts become string constants in the program.
foreach(asset page.css findings.js heat_map.js)
  string(MAKE_C_IDENTIFIER ${asset} variable)
  file(READ ${asset} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${asset})
endforeach()
configure_file(assets.cpp.in assets.cpp @ONLY)

opjury_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
opjury_library(opjury_render ${sources})
# Compiled apart, so that a change of style rebuilds nothing else.
target_sources(opjury_render PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)
target_link_libraries(opjury_render PUBLIC opjury_reports PRIVATE fmt::fmt)
