# Writes the commit that `source` is at into the header `output`, which is touched only if that
# changes. Run it with cmake -P.

# `git archive` fills this in.
set(commit "$Format:%H$")
set(changes "")
if(NOT commit MATCHES "^[0-9a-f]+$")
  set(commit "")
  find_program(git git)
  # A copy inside another project's checkout must not take that project's commit.
  if(git AND EXISTS "${source}/.git")
    execute_process(COMMAND "${git}" -C "${source}" rev-parse --verify --quiet HEAD
      OUTPUT_VARIABLE commit ERROR_QUIET)
    execute_process(
      COMMAND "${git}" -C "${source}" --no-optional-locks status --porcelain --untracked-files=no
      OUTPUT_VARIABLE changes ERROR_QUIET)
  endif()
endif()
string(SUBSTRING "${commit}" 0 10 commit)
if(NOT commit STREQUAL "" AND NOT changes STREQUAL "")
  string(APPEND commit .dirty)
endif()
configure_file("${source}/harness/support/commit.h.in" "${output}")
