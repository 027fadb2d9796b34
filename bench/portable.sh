#!/usr/bin/env bash
# The portable program beside the usual one.
: "${binsmith:?}" "${scratch:?}"

portable_row() { # TITLE STATUS ARGUMENT...
  local usual portable
  forget_runs
  for _ in 1 2 3 4 5; do
    expected_status=$2 measure usual "$binsmith" "${@:3}"
    expected_status=$2 measure portable "${binsmith%/*}/portable/binsmith" "${@:3}"
  done
  usual=$(best usual cpu) portable=$(best portable cpu)
  row "$1" "$usual s, $(best usual peak) MiB" "$portable s, $(best portable peak) MiB" "$(speedup "$portable" "$usual")"
}

bench_portable() {
  local expat ssl
  mapfile -t expat < <(debian_files libexpat1)
  mapfile -t ssl < <(debian_files libssl3)
  table 'CPU, peak memory' Usual Portable 'Portable / usual'
  portable_row 'diff, libexpat1' 1 diff "${expat[@]}"
  portable_row 'diff --text, libssl3' 1 diff "${ssl[@]}" --text "$scratch/report"
  portable_row 'diff, libLLVM 16 and 19' 1 diff "$(llvm_library 16)" "$(llvm_library 19)"
  portable_row 'instrument, python3' 0 instrument "$(realpath /usr/bin/python3)" -o "$scratch/counting"
  portable_row 'trace, find' 0 trace -o "$scratch/log" find /usr/include
}
