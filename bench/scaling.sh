#!/usr/bin/env bash
# Generated inputs at two sizes, to show that time and memory grow linearly.
: "${binsmith:?}" "${scratch:?}"

# Members of program-like data: pieces of a real executable, about 3:1 under zstd. On side b every time differs, and
# every tenth member has a changed byte.
package() { # tar|zip MEMBERS BYTES_EACH SIDE
  /usr/bin/python3 - "$binsmith" "$@" <<'PYTHON'
import io, random, sys, tarfile, zipfile
source, kind, members, size, side = open(sys.argv[1], "rb").read(), sys.argv[2], int(sys.argv[3]), int(sys.argv[4]), sys.argv[5]
chance = random.Random(1)
out = sys.stdout.buffer
with tarfile.open(fileobj=out, mode="w|") if kind == "tar" else zipfile.ZipFile(out, "w") as archive:
    for number in range(members):
        starts = [chance.randrange(len(source) - 4096) for _ in range(size // 4096 + 1)]
        data = bytes([0, side == "b" and number % 10 == 0]) + b"".join(source[at:at + 4096] for at in starts)[:size - 2]
        name = f"usr/share/{number // 100}/file-{number}"
        if kind == "tar":
            info = tarfile.TarInfo(name)
            info.size, info.mtime = size, 1700000000 + (side == "b")
            archive.addfile(info, io.BytesIO(data))
        else:
            archive.writestr(zipfile.ZipInfo(name, (2024, 1, 1 + (side == "b"), 0, 0, 0)), data, zipfile.ZIP_DEFLATED, 1)
PYTHON
}

tar_zst() { package tar "$@" | zstd -q -1; }
zip_file() { package zip "$@"; }

# Blocks of a hundred lines, a fifth of the lines repeated as in source code. Side b has the blocks shuffled.
text() { # LINES SIDE
  seq 0 $(($1 / 100 - 1)) | if [ "$2" = a ]; then cat; else shuf --random-source="$binsmith"; fi |
    awk '{ for (i = 0; i < 100; i++) print i % 5 ? "  value_" $1 "_" i " = compute(" i ");" : "}" }'
}

bench_generated() { # NAME GENERATOR...
  local name=$1
  shift
  "$@" a >"$scratch/a" &
  "$@" b >"$scratch/b"
  wait $!
  forget_runs
  for _ in 1 2 3; do
    measure summary "$binsmith" diff "$scratch/a" "$scratch/b"
    measure json "$binsmith" diff "$scratch/a" "$scratch/b" --json "$scratch/report"
  done
  row "$name" "$(best summary cpu)" "$(best summary wall)" "$(ratio "$(best summary cpu)" "$(best summary wall)")" \
    "$(best summary peak)" "$(best json cpu)" "$(best json peak)"
}

bench_scaling() {
  table Input 'CPU s' 'Wall s' 'Cores busy' 'Peak MiB' '--json: CPU s' 'Peak MiB'
  bench_generated '100 MB tar.zst' tar_zst 100 1000000
  bench_generated '1 GB tar.zst' tar_zst 1000 1000000
  bench_generated '100 MB zip' zip_file 100 1000000
  bench_generated '1 GB zip' zip_file 1000 1000000
  bench_generated '10,000 members' tar_zst 10000 1000
  bench_generated '100,000 members' tar_zst 100000 1000
  bench_generated '100,000 lines' text 100000
  bench_generated '1,000,000 lines' text 1000000
}
