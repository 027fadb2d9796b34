#!/usr/bin/env bash
# Two builds of a library of over 100 MB, beside objdump on one of them.
: "${binsmith:?}" "${cache:?}" "${scratch:?}"

llvm_library() { # VERSION
  if [ ! -d "$cache/llvm$1" ]; then
    (cd "$scratch" && apt-get -qq download "libllvm$1" 2>/dev/null && dpkg-deb -x "libllvm$1"_*.deb "$cache/llvm$1")
  fi
  find "$cache/llvm$1" -type f -name 'libLLVM*' | sed -n 1p
}

bench_library() {
  local a b
  a=$(llvm_library 16)
  b=$(llvm_library 19)
  forget_runs
  measure summary "$binsmith" diff "$a" "$b"
  python3 - "$b" "$scratch/patched" <<'END'
import sys
data = bytearray(open(sys.argv[1], "rb").read())
data[data.index(b"\x53\x48\x83\xec\x18", len(data) // 3) + 4] ^= 0x20  # The size of one function's frame.
open(sys.argv[2], "wb").write(data)
END
  measure patched "$binsmith" diff "$b" "$scratch/patched"
  # measure expects the status of a comparison that found a difference.
  # shellcheck disable=SC2016
  measure peer bash -c 'objdump -d "$0" >/dev/null && exit 1; exit 2' "$a"
  table 'libLLVM 16 and 19' 'CPU s' 'Wall s' 'Peak MiB'
  row 'binsmith diff, both' "$(best summary cpu)" "$(best summary wall)" "$(best summary peak)"
  row 'binsmith diff, one byte of the second' "$(best patched cpu)" "$(best patched wall)" "$(best patched peak)"
  row 'objdump -d, the first' "$(best peer cpu)" "$(best peer wall)" "$(best peer peak)"
}
