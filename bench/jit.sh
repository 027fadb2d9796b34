#!/usr/bin/env bash
# Interpreters with the JIT, beside the same without it and the JITs made for their languages. Whole processes are timed.
: "${binsmith:?}" "${here:?}" "${scratch:?}"

geometric_mean() { printf '%s\n' "$@" | awk '{ sum += log($1) } END { printf "%.2f", exp(sum / NR) }'; }

# jit_group LANGUAGE SUFFIX FOLDER PEER... prints a row for each script, with each speed-up over plain.
jit_group() {
  local built script round column cells
  built=$(dirname "$binsmith")/$1
  # shellcheck disable=SC2034
  local expected_status=0
  local suffix=$2 folder=$3 commands=("$built/traced" "env BINSMITH_JIT=off $built/traced" "${@:4}") speedups=()
  for script in "$folder"/*."$suffix"; do
    "$built/plain" "$script" >"$scratch/expected"
    "$built/traced" "$script" | cmp - "$scratch/expected"
    forget_runs
    for ((round = 0; round < 5; round++)); do
      measure plain "$built/plain" "$script"
      for column in "${!commands[@]}"; do
        # shellcheck disable=SC2086
        measure "column$column" ${commands[column]} "$script"
      done
    done
    cells=()
    for column in "${!commands[@]}"; do
      cells+=("$(speedup "$(best plain cpu)" "$(best "column$column" cpu)")")
      speedups[column]+=" ${cells[column]}"
    done
    row "$(basename "$script" ".$suffix")" "$(best plain cpu) s" "${cells[@]/%/x}"
  done
  cells=()
  for column in "${!commands[@]}"; do
    # shellcheck disable=SC2086
    cells+=("$(geometric_mean ${speedups[column]})x")
  done
  row "**Geometric mean of the ${folder##*/}**" "" "${cells[@]}"
}

bench_lua() {
  make -s -C "$here/.." lua >&2
  table Script Plain Traced "Traced, off" LuaJIT "LuaJIT -joff"
  jit_group lua lua "$here/jit/loops" luajit "luajit -joff"
  jit_group lua lua "$here/jit/programs" luajit "luajit -joff"
}

bench_python() {
  make -s -C "$here/.." python >&2
  table Script Plain Traced "Traced, off" PyPy
  jit_group python py "$here/jit/loops" pypy3
  jit_group python py "$here/jit/programs" pypy3
}

# Ours, and mruby's own but for one that takes half a minute.
bench_mruby() {
  make -s -C "$here/.." mruby >&2
  mkdir "$scratch/scripts"
  cp "$here"/jit/*/*.rb "$(dirname "$binsmith")"/mruby/plain.src/benchmark/bm_{ao_render,fib,so_lists}.rb "$scratch/scripts"
  table Script Plain Traced "Traced, off"
  jit_group mruby rb "$scratch/scripts"
}
