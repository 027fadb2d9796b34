name: binsmith diff
description: Compares two builds, and writes why they differ to the job's summary
inputs:
  a:
    description: A file, package or folder
    required: true
  b:
    description: The one to compare it with
    required: true
  fail-on:
    description: What fails the step. One of substantive, any and never
    default: substantive
  options:
    description: More arguments for binsmith diff, one on each line, such as --exclude=*.txt
    default: ''
  html:
    description: Where to write the whole report as a page, if anywhere
    default: ''
  version:
    description: The release to download if binsmith is not on the PATH, such as v0.1.0. By default, the latest
    default: ''
outputs:
  verdict:
    description: identical, equivalent or different
    value: ${{ steps.compare.outputs.verdict }}
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/install"'
      env:
        GH_TOKEN: ${{ github.token }}
        REPOSITORY: ${{ github.action_repository || github.repository }}
        VERSION: ${{ inputs.version }}
    - id: compare
      shell: bash
      run: '"$GITHUB_ACTION_PATH/packaging/action/compare"'
      env:
        A: ${{ inputs.a }}
        B: ${{ inputs.b }}
        FAIL_ON: ${{ inputs.fail-on }}
        OPTIONS: ${{ inputs.options }}
        HTML: ${{ inputs.html }}
