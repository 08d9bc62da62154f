language: c++
# Highway 1.0 and a C++20 libstdc++ are packaged from this release on. The Dockerfile's tag matches.
base_os_version: ubuntu-24-04
