#!/usr/bin/env bash
# Real packages, downloaded by name, beside diffoscope and the floor.
: "${binsmith:?}" "${cache:?}" "${here:?}" "${scratch:?}"

conda_pairs=(
  "ujson 5.11.0=py312h8285ef7_0 5.11.0=py312h8285ef7_1"
  "fmt 12.1.0=hff5e90c_0 12.1.0=h76c4fd7_1"
  "pytorch_scatter 2.1.2=cpu_py311h72d4f82_5 2.1.2=cpu_py311h10f7524_6"
  "libnvjpeg 12.4.0.16=h5888daf_0 12.4.0.76=hecca717_1"
  "libnvjpeg 13.0.1.86=hecca717_0 13.0.3.75=hecca717_0"
  "libprotobuf 7.34.1=h612f066_0 7.34.1=h612f066_1"
  "numpy 2.5.3=py312he827f4e_0 2.5.4=py312he827f4e_0"
)
# Nearly all code, of which much changed. diffoscope is not run on these.
hard_pairs=(
  "ripgrep 14.1.1=h8fae777_0 14.1.1=h8fae777_1"
  "libopenblas 0.3.33=pthreads_h94d23a6_0 0.3.34=pthreads_h94d23a6_0"
)
debian_packages=(libexpat1 libssl3)
diffoscope=$cache/diffoscope/bin/diffoscope
peer_seconds=${PEER_SECONDS:-60}

install_diffoscope() {
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is not on the PATH: the conda packages and diffoscope are left out." >&2
  elif [ ! -x "$diffoscope" ]; then
    micromamba create -qy -p "$cache/diffoscope" -c conda-forge diffoscope >&2
  fi
}

conda_file() { # NAME VERSION=BUILD
  local file=$1-${2/=/-}.conda
  if [ ! -f "$cache/$file" ]; then
    CONDA_PKGS_DIRS=$scratch/pkgs micromamba create -qy -p "$scratch/env" -c conda-forge --no-deps --download-only "$1=$2" >&2
    find "$scratch/pkgs" -name "$file" -exec cp {} "$cache" \;
  fi
  ls "$cache/$file"
}

# Debian drops old versions, so these are the two newest that it offers today.
debian_files() { # NAME
  local version
  for version in $(apt-cache madison "$1" | awk '/Packages$/ { print $3 }' | sort -uV | tail -n 2); do
    (cd "$cache" && apt-get -qq download "$1=$version" 2>/dev/null)
    ls "$cache/$1_${version/:/%3a}"_*.deb
  done
}

# diffoscope pairs neither the tarballs of two conda packages nor libraries named for their versions, and would skip
# the work. So it gets copies in which those names are equal.
for_diffoscope() { # FILE SIDE
  if [[ $1 != *.conda ]]; then
    echo "$1"
    return
  fi
  local folder=$scratch/renamed
  rm -rf "$folder" && mkdir "$folder"
  bsdtar -xf "$1" -C "$folder" -s '/^\([a-z]*\)-.*\.tar/\1.tar/'
  if bsdtar -tf "$folder/pkg.tar.zst" | grep 'libnvjpeg\.so' >/dev/null; then
    mkdir "$folder/pkg"
    bsdtar -xf "$folder/pkg.tar.zst" -C "$folder/pkg" -s '/\(\.so\.[0-9]*\)\..*/\1.0/'
    bsdtar -C "$folder/pkg" --zstd -cf "$folder/pkg.tar.zst" .
  fi
  bsdtar -C "$folder" --format zip --options zip:compression=store -cf "$scratch/$2.zip" metadata.json {info,pkg}.tar.zst
  echo "$scratch/$2.zip"
}

bench_pair() { # NAME A B
  local peer=- speedup=- over=
  forget_runs
  for round in 1 2 3 4 5; do
    measure summary "$binsmith" diff "$2" "$3"
    measure text "$binsmith" diff "$2" "$3" --text "$scratch/report"
    measure floor "$here/floor" "$2" "$3"
    if [ $round = 3 ] && [ -x "$diffoscope" ]; then
      PATH=$(dirname "$diffoscope"):$PATH measure peer timeout "$peer_seconds" \
        "$diffoscope" "$(for_diffoscope "$2" a)" "$(for_diffoscope "$3" b)" --text "$scratch/report"
    fi
  done
  if [ -x "$diffoscope" ]; then
    # A process that is stopped takes its children's time with it, so the clock is the better bound.
    if timed_out peer; then over='over ' peer=$peer_seconds; else peer=$(best peer cpu); fi
    speedup="$over$(ratio "$peer" "$(best summary cpu)")x, $(ratio "$peer" "$(best text cpu)")x"
    echo "$peer $(best summary cpu) $(best text cpu)" >>"$scratch/speedups"
  fi
  row "$1" "$(best summary cpu)" "$(best text cpu)" "$(best floor cpu)" \
    "$(ratio "$(best summary cpu)" "$(best floor cpu)")x" "$over$peer" "$speedup"
}

bench_conda_pairs() { # PAIR...
  local pair name a b
  for pair; do
    read -r name a b <<<"$pair"
    if a=$(conda_file "$name" "$a") && b=$(conda_file "$name" "$b"); then
      bench_pair "$name $(cut -d= -f1 <<<"${pair#* }")" "$a" "$b"
    else
      echo "$name could not be downloaded." >&2
    fi
  done
}

bench_packages() {
  local name files
  install_diffoscope
  command -v micromamba >/dev/null || conda_pairs=() hard_pairs=()
  [ ! -x "$diffoscope" ] || "$diffoscope" --version

  table Pair 'Summary, CPU s' '--text' Floor 'Summary / floor' diffoscope 'diffoscope / summary, --text'
  bench_conda_pairs "${conda_pairs[@]}"
  for name in "${debian_packages[@]}"; do
    mapfile -t files < <(debian_files "$name")
    if [ ${#files[@]} = 2 ]; then bench_pair "$name" "${files[@]}"; else echo "Debian has no two versions of $name." >&2; fi
  done
  [ ! -f "$scratch/speedups" ] || awk '{ summary += log($1 / $2); text += log($1 / $3) }
    END { printf "| Geometric mean | | | | | | %.0fx, %.0fx |\n", exp(summary / NR), exp(text / NR) }' "$scratch/speedups"
  diffoscope='' bench_conda_pairs "${hard_pairs[@]}"
}
