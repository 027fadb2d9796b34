#!/usr/bin/env bash
# libFuzzer's edges on five of Debian's libraries, with and without reach's seeds and dictionary, after equal CPU time.
: "${binsmith:?}" "${here:?}" "${cache:?}" "${scratch:?}"
# shellcheck source=integrations/common.sh
. "$here/../integrations/common.sh"

libraries=$cache/libraries
fuzz_seconds=${FUZZ_SECONDS:-20}
fuzz_rounds=${ROUNDS:-3}

build_harness() ( # PACKAGE
  [ ! -e "$libraries/$1.harness" ] || exit 0
  mkdir -p "$libraries" && fetch_source "$1" "$libraries/$1" >&2 && cd "$libraries/$1" || exit
  local flags=()
  case $1 in
    cjson) flags=(cJSON.c) ;;
    libstb) flags=(-DSTB_IMAGE_IMPLEMENTATION -DSTBI_MAX_DIMENSIONS=256) ;;
    libyaml) flags=(-Iinclude -DYAML_VERSION_{MAJOR,MINOR,PATCH}"=0" '-DYAML_VERSION_STRING=""' src/*.c) ;;
    expat)
      touch expat_config.h
      flags=(-Iexpat/lib -DXML_{POOR_ENTROPY,DTD,NS,GE} -DXML_CONTEXT_BYTES=1024 -DBYTEORDER=1234 expat/lib/xml{parse,role,tok}.c)
      ;;
    libpng1.6)
      cp scripts/pnglibconf.h.prebuilt pnglibconf.h
      flags=(png{,error,get,mem,pread,read,rio,rtran,rutil,set,trans,wio,write,wtran,wutil}.c -lz)
      ;;
  esac
  clang-19 -O1 -g -w -fsanitize=fuzzer,address -I. "$here/workloads/harnesses/$1.c" "${flags[@]}" -o "$libraries/$1.harness"
)

# edges HARNESS SECONDS SEED FLAG... After a crash, libFuzzer starts again from its corpus, for the time that is left.
edges() {
  local found=$scratch/found-$BASHPID left=$2 used TIMEFORMAT='%U %S'
  mkdir "$found"
  while [ "$left" -gt 0 ]; do
    used=$({ time "$1" -seed="$3$left" -max_total_time="$left" -max_len=4096 -timeout=2 -detect_leaks=0 \
      -artifact_prefix="$scratch/" "$found" "$scratch/plain" "${@:4}" >/dev/null 2>&1; } 2>&1 || true)
    left=$(awk -v left="$left" '{ printf "%.0f", left - ($1 + $2 < 1 ? 1 : $1 + $2) }' <<<"$used")
  done
  "$1" -runs=0 -detect_leaks=0 -artifact_prefix="$scratch/" "$found" "$scratch/plain" "${@:4}" 2>&1 |
    sed -n 's/.*INITED cov: \([0-9]*\).*/\1/p'
  rm -r "$found"
}

median_and_range() { sort -n "$1" | awk '{ all[NR] = $1 } END { printf "%d (%d–%d)", all[int((NR + 1) / 2)], all[1], all[NR] }'; }

bench_seeds() {
  # shellcheck disable=SC2034 # measure reads it.
  local expected_status=0 package harness spent round without with
  local -x ASAN_OPTIONS=detect_leaks=0:symbolize=0:allocator_may_return_null=1
  mkdir "$scratch/plain"
  printf 'an ordinary line of plain text' >"$scratch/plain/text"
  table "Edges after $fuzz_seconds s of CPU" "reach's share, s" 'The seeds alone' 'libFuzzer alone' 'With seeds and dictionary' Gain
  for package in cjson libstb libyaml expat libpng1.6; do
    build_harness $package
    harness=$libraries/$package.harness
    rm -rf "$scratch"/{seeds,with,without} && forget_runs
    measure reach "$binsmith" reach "$harness" --corpus "$scratch/plain" --seeds "$scratch/seeds" \
      --budget $((fuzz_seconds / 4)) --dictionary "$scratch/words"
    spent=$(printf %.0f "$(best reach cpu)")
    for round in $(seq "$fuzz_rounds"); do
      edges "$harness" "$fuzz_seconds" "$round" >>"$scratch/without" &
      edges "$harness" $((fuzz_seconds - spent)) "$round" -dict="$scratch/words" "$scratch/seeds" >>"$scratch/with"
      wait
    done
    without=$(median_and_range "$scratch/without") with=$(median_and_range "$scratch/with")
    row $package "$spent" "$(edges "$harness" 0 1 "$scratch/seeds")" "$without" "$with" "$(speedup "${with% *}" "${without% *}")x"
  done
}
