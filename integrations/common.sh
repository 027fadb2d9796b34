#!/usr/bin/env bash
# What the builds of the interpreters share.

# The scripts that source this one use it.
# shellcheck disable=SC2034
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Loading the C++ library would add a millisecond to each start.
# shellcheck disable=SC2034
cxx_library='-l:libstdc++.a -Wl,--exclude-libs,libstdc++.a'

fail() {
  echo "$0: $*" >&2
  exit 1
}

# fetch_source PACKAGE FOLDER: unpacks Debian's source package, through a private list that leaves the system's alone.
fetch_source() {
  local package=$1 target=$2 apt version
  [ -d "$target" ] && return
  apt=$(dirname "$target")/apt
  rm -rf "$apt"
  mkdir -p "$apt"/{parts,lists/partial,cache/archives/partial}
  for list in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
    [ ! -f "$list" ] || sed -E 's/^Types:.*/Types: deb-src/; s/^deb /deb-src /' "$list" >"$apt/parts/${list##*/}"
  done
  local options=(-qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$apt/parts"
    -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o "APT::Sandbox::User=$(id -un)")
  echo "Fetching the source of $package"
  apt-get "${options[@]}" update
  # A mirror may list a version that it does not have.
  for version in $(apt-cache "${options[@]}" showsrc "$package" | sed -n 's/^Version: //p' | sort -Vru); do
    (cd "$apt" && apt-get "${options[@]}" source --download-only "$package=$version") >"$apt/log" 2>&1 || continue
    dpkg-source --no-copy -x "$apt/${package}_$version.dsc" "$apt/unpacked" >"$apt/log" 2>&1 || break
    mv "$apt/unpacked" "$target"
    rm -rf "$apt"
    return
  done
  fail "cannot get the source of $package: $(tail -n 3 "$apt/log" 2>&1)"
}

# edit FILE COUNT SCRIPT: runs a sed script on a file of the current folder, where it must add a hook to COUNT lines.
edit() {
  local file=$1 wanted=$2 before
  before=$(grep -c JIT_ "$file" || true)
  sed -i -E "$3" "$file"
  [ "$(grep -c JIT_ "$file")" = $((before + wanted)) ] ||
    fail "$file is not as the hooks expect, so this version is not supported: $3 should change $wanted lines"
}
