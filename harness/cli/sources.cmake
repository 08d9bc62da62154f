list(APPEND sources
  cli/bench.cpp
  cli/cli.cpp
  cli/command_line.cpp
  cli/commands.cpp
  cli/export.cpp
  cli/generated.cpp
  cli/import.cpp
  cli/limits.cpp
  cli/quantities.cpp
  cli/report.cpp
  cli/saved.cpp
  cli/session.cpp)

find_package(CLI11 REQUIRED)
list(APPEND private_libraries CLI11::CLI11)
