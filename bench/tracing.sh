#!/usr/bin/env bash
# What tracing costs, beside strace, and how fast a large log is explained.
: "${binsmith:?}" "${scratch:?}"

tracing_inputs() {
  mkdir "$scratch/project"
  for n in {1..16}; do
    printf '#include <stdio.h>\n#include <stdlib.h>\nint f%s(void) { return puts("hi"); }\n' "$n" >"$scratch/project/f$n.c"
  done
  echo "all: $(echo f{1..16}.o)" >"$scratch/project/Makefile"
  printf '#include <iostream>\n#include <map>\nint main() { std::cout << std::map<int, int>().size(); }\n' >"$scratch/one.cpp"
}

# tracing_row CORES TITLE COMMAND...
tracing_row() {
  local on=(taskset -c "$1") title=$2 log=$scratch/log
  shift 2
  forget_runs
  for _ in {1..5}; do
    measure native "${on[@]}" "$@"
    measure strace "${on[@]}" strace -f -o "$log" "$@"
    measure trace "${on[@]}" "$binsmith" trace -f -o "$log" "$@"
    measure stopping "${on[@]}" "$binsmith" trace -f --capture=ptrace -o "$log" "$@"
    measure strace-stderr "${on[@]}" strace -f "$@"
    measure trace-stderr "${on[@]}" "$binsmith" trace -f "$@"
    measure explain "${on[@]}" "$binsmith" explain -- "$@"
  done
  row "$title" "$(best native wall)" "$(best strace wall)" "$(beside trace strace)" "$(beside stopping strace)" \
    "$(beside trace-stderr strace-stderr)" "$(best explain wall)" \
    "$(awk -v native="$(best native wall)" -v ours="$(best explain wall)" -v peer="$(best strace wall)" \
      'BEGIN { printf "%.2f", (ours - native) / (peer - native) }')"
}

tracing_table() { # TITLE CORES
  table "$1" 'Alone' 'strace -f -o' 'trace -f -o' 'With --capture=ptrace' 'Without -o' 'explain' 'explain adds, of what strace adds'
  tracing_row "$2" 'dd bs=1' dd if=/dev/zero of=/dev/null bs=1 count=20000
  tracing_row "$2" 'find' find /usr/include -size +1000k
  tracing_row "$2" 'g++' g++ -c "$scratch/one.cpp" -o "$scratch/one.o"
  tracing_row "$2" 'make -j2' make -sB -j2 -C "$scratch/project"
  tracing_row "$2" '100 times true' sh -c "$(printf '/bin/true; %.0s' {1..100})"
}

beside() { # OURS PEER
  awk -v ours="$(best "$1" wall)" -v peer="$(best "$2" wall)" 'BEGIN { printf "%s (%.1fx)", ours, peer / ours }'
}

# A real log of a build, over and over under a shell that then fails. Each round has process ids of its own.
large_log() {
  strace -f -o "$scratch/round" make -sB -j2 -C "$scratch/project"
  python3 - "$scratch/round" <<'PYTHON'
import re, sys
text = open(sys.argv[1]).read()
ids = {pid: n for n, pid in enumerate(dict.fromkeys(re.findall(r"^\d+", text, re.M)))}
pieces = re.split(r"(?m)(?:^|(?<=pid=)|(?<== )|(?<=wait4\())(%s)\b" % "|".join(ids), text)
places = [ids[pid] for pid in pieces[1::2]]
size, first = 0, 10000
print('9999  execve("/bin/sh", ["sh", "build"], 0x7ffc00000000 /* 1 var */) = 0')
while size < 10**9:
    pieces[1::2] = [str(first + place) for place in places]
    size += sys.stdout.write(f"9999  fork() = {first}\n" + "".join(pieces))
    first += len(ids)
print("9999  +++ exited with 1 +++")
PYTHON
}

bench_tracing() {
  # shellcheck disable=SC2034 # measure reads it.
  local expected_status=0
  tracing_inputs
  tracing_table 'One core, wall s' 0
  tracing_table 'Two cores, wall s' 0,1

  large_log >"$scratch/log"
  forget_runs
  for _ in 1 2; do measure log "$binsmith" explain --log "$scratch/log"; done
  local megabytes=$(($(stat -c %s "$scratch/log") / 1000000))
  table 'explain --log' 'Wall s' 'MB/s' 'Peak MiB'
  row "$megabytes MB" "$(best log wall)" "$(ratio $megabytes "$(best log wall)")" "$(best log peak)"
  rm "$scratch/log"
}
