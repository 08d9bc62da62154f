list(APPEND sources
  cli/accept.cpp
  cli/bench.cpp
  cli/cli.cpp
  cli/closing.cpp
  cli/command_line.cpp
  cli/commands.cpp
  cli/export.cpp
  cli/generated.cpp
  cli/import.cpp
  cli/infer.cpp
  cli/limits.cpp
  cli/machine.cpp
  cli/messages.cpp
  cli/quantities.cpp
  cli/replay_lines.cpp
  cli/report.cpp
  cli/resume.cpp
  cli/saved.cpp
  cli/seats.cpp
  cli/session.cpp
  cli/targets.cpp)

find_package(CLI11 REQUIRED)
list(APPEND private_libraries CLI11::CLI11 opjury_render)

