# The conda package holds what the portable tarball does, so it needs no other. packaging/conda/build sets the variables.
package:
  name: binsmith
  version: ${{ env.get("BINSMITH_VERSION") }}

source:
  path: ${{ env.get("BINSMITH_TARBALL") }}

build:
  # The files of all platforms share a release's one folder, and conda cannot open one that was renamed.
  string: ${{ target_platform | replace("-", "_") }}
  script: cp -a bin include lib share "$PREFIX"
  dynamic_linking:
    binary_relocation: false

tests:
  - script:
      - echo one >a && echo two >b
      - binsmith diff a a
      - binsmith diff a b | grep 'one → two' || test "${PIPESTATUS[*]}" = '1 0'

about:
  summary: Tools for people who build and ship native Linux code
  license: MIT AND Apache-2.0 WITH LLVM-exception AND LGPL-2.1-or-later AND LGPL-3.0-or-later
  license_file: share/doc/binsmith/NOTICES
