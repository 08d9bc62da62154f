# opjury_add_conformance_test(NAME test_name PLUGIN library_target [ARGS options...])
#
# Adds a CTest test that runs `opjury conform` on a plugin. Its report goes to NAME-report in
# the current binary directory.
function(opjury_add_conformance_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;PLUGIN" "ARGS")
  if(NOT arg_NAME OR NOT arg_PLUGIN OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: opjury_add_conformance_test(NAME name PLUGIN target [ARGS ...])")
  endif()
  add_test(NAME ${arg_NAME}
    COMMAND $<TARGET_FILE:opjury::opjury> conform --target $<TARGET_FILE:${arg_PLUGIN}>
            --out ${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}-report ${arg_ARGS})
endfunction()
