#!/usr/bin/env bash
# instrument and optimize on stripped files, beside BOLT on the same links with their relocations.
: "${binsmith:?}" "${cache:?}" "${here:?}" "${scratch:?}"

workloads=$cache/workloads
bolt=llvm-bolt-22
bolt_passes=(-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh)
rounds=${ROUNDS:-15}

# Leaves NAME.stock for each, and NAME.relocs where Debian has the static libraries to link it again.
# shellcheck disable=SC2046
build_workloads() (
  [ ! -e "$workloads/done" ] || exit 0
  mkdir -p "$workloads" && cd "$workloads" || exit
  g++ -O1 $(llvm-config-19 --cxxflags) -c "$here/workloads/compile_bitcode.cc"
  clang++-19 -fuse-ld=lld compile_bitcode.o -Wl,--emit-relocs,--gc-sections $(llvm-config-19 --ldflags) \
    $(llvm-config-19 --link-static --libs x86codegen x86asmparser passes irreader) -lz -lzstd -o llvm.relocs
  gcc -O2 "$here/workloads/statements.c" -l:libsqlite3.a -lm -Wl,--emit-relocs -o sqlite.relocs
  echo 'int Py_BytesMain(int, char **); int main(int c, char **v) { return Py_BytesMain(c, v); }' >python.c
  gcc -O2 -no-pie python.c -Wl,--whole-archive /usr/lib/python3.11/config-*/libpython3.11.a -Wl,--no-whole-archive \
    -Wl,-E,--emit-relocs -lexpat -lz -lm -o python.relocs
  for name in llvm sqlite python; do strip "$name.relocs" -o "$name.stock"; done
  cp "$(g++ -print-prog-name=cc1plus)" cc1plus.stock
  for input in train test; do
    g++ -std=c++17 -E -P "$here/workloads/$input.cc" -o $input.ii
    clang++-19 -std=c++17 -O2 -Xclang -disable-llvm-passes -emit-llvm -c "$here/workloads/$input.cc" -o $input.bc
  done
  cat /usr/lib/python3.11/{argparse,typing}.py >train.source
  cat /usr/lib/python3.11/{_pydecimal,tarfile,inspect}.py >test.source
  touch "done"
)

workload() { "$here/workloads/run" "$workloads" "$@"; }
cost() { if [ -e "$scratch/$1.runs" ]; then echo "$(best "$1" cpu) s, $(best "$1" peak) MiB"; else echo -; fi; }

# The median and quartiles of NAME's CPU time over the original's in the same round.
spread() {
  [ -e "$scratch/$1.runs" ] || { echo - && return; }
  paste "$scratch/$1.runs" "$scratch/stock.runs" | awk 'NF == 10 { print ($1 + $2) / ($6 + $7) }' | sort -g |
    awk '{ all[NR] = $1 } END { printf "%.2f (%.2f–%.2f)", all[int((NR + 1) / 2)], all[int((NR + 3) / 4)], all[NR + 1 - int((NR + 3) / 4)] }'
}

make_builds() { # NAME
  local stock=$workloads/$1.stock relocs=$workloads/$1.relocs
  rm -f "$scratch"/{ours,bolt}-* && cp "$stock" "$scratch/stock" && cp "$stock" "$scratch/again"
  measure instrument "$binsmith" instrument "$stock" -o "$scratch/ours-counting"
  workload "$1" "$scratch/ours-counting" train >/dev/null
  measure optimize "$binsmith" optimize "$stock" -o "$scratch/ours-fast" --profile "$scratch/ours-counting.profile"
  [ -e "$relocs" ] && command -v $bolt >/dev/null || return 0
  measure peer-instrument $bolt "$relocs" -instrument -instrumentation-file="$scratch/bolt-counts" \
    -instrumentation-file-append-pid -o "$scratch/bolt-counting"
  workload "$1" "$scratch/bolt-counting" train >/dev/null
  merge-fdata-22 "$scratch"/bolt-counts* >"$scratch/bolt-profile" 2>/dev/null
  measure peer-optimize $bolt "$relocs" -data="$scratch/bolt-profile" "${bolt_passes[@]}" -o "$scratch/bolt-fast"
}

time_builds() { # NAME
  local round build builds expected=
  for round in $(seq "$rounds"); do
    builds=(stock again ours-fast bolt-fast)
    [ "$round" -gt 5 ] || builds+=(ours-counting)
    [ "$round" -gt 1 ] || builds+=(bolt-counting)
    for build in $(shuf -e "${builds[@]}"); do
      [ -e "$scratch/$build" ] || continue
      measure "$build" "$here/workloads/run" "$workloads" "$1" "$scratch/$build" test
      : "${expected:=$(cksum <"$scratch/out")}"
      [ "$(cksum <"$scratch/out")" = "$expected" ] || { echo "$build of $1 prints something else" >&2 && exit 1; }
    done
  done
}

bench_rewriting() {
  local name
  local -x expected_status=0
  build_workloads
  for name in llvm sqlite python cc1plus; do
    forget_runs
    make_builds $name
    time_builds $name
    row $name "$(cost instrument)" "$(cost peer-instrument)" "$(cost optimize)" "$(cost peer-optimize)" >>"$scratch/costs"
    row $name "$(spread again)" "$(spread ours-fast)" "$(spread bolt-fast)" "$(spread ours-counting)" \
      "$(spread bolt-counting | cut -d' ' -f1)" >>"$scratch/times-taken"
  done
  table 'CPU, peak memory' instrument BOLT optimize BOLT
  cat "$scratch/costs"
  table 'Time over the original' Itself Optimized 'By BOLT' Instrumented 'By BOLT'
  cat "$scratch/times-taken"
}
