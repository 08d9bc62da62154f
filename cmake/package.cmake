# What find_package(opjury) reads, and the Debian package.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/opjury)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/opjury-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(EXPORT opjury-targets NAMESPACE opjury:: DESTINATION ${package_folder})
install(
  FILES cmake/opjury-config.cmake cmake/conformance.cmake
        ${PROJECT_BINARY_DIR}/opjury-config-version.cmake
  DESTINATION ${package_folder})
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The opjury project")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Differential fuzzing and conformance tests for tensor operators")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-numpy)
  include(CPack)
endif()
