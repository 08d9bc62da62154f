list(APPEND sources
  case/aliasing.cpp
  case/case.cpp
  case/case_files.cpp
  case/case_reader.cpp
  case/case_writer.cpp
  case/edit.cpp
  case/fill.cpp
  case/limits.cpp
  case/records.cpp
  case/scope.cpp
  case/spread.cpp)
