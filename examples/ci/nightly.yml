# A nightly campaign in eight shards, merged into one report. Copy it to .github/workflows/, and
# set the repository variable OPJURY_REPOSITORY to where opjury's source is (owner/name).
name: opjury nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  TARGET: cpu # or your own: a Python file, or a plugin that an added step builds
  KNOWN: tests/known-findings.json # it may be empty, but must exist
  CORPUS: tests/corpus

jobs:
  package:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.OPJURY_REPOSITORY || github.repository }}
      - name: Build the Debian package
        run: |
          OPJURY_CMAKE_ARGS=-DOPJURY_BUILD_TESTS=OFF ./dev build
          cmake --build --preset release
          cpack --config build/release/CPackConfig.cmake -B build
      - uses: actions/upload-artifact@v5
        with:
          name: opjury
          path: build/opjury_*.deb
          overwrite: true

  fuzz:
    needs: package
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v6
        with:
          name: opjury
      - run: sudo apt-get update && sudo apt-get install -y ./opjury_*.deb python3-numpy
      - name: Fuzz
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # The run's id is the same in every shard and in a rerun, and new each night. Status 1 means
        # findings, on which the merged report has the last word.
        run: |
          opjury fuzz --target "$TARGET" --seed "$GITHUB_RUN_ID" --shard "$SHARD" --time 45m \
            --known "$KNOWN" --corpus "$CORPUS" --out shard || [ $? = 1 ]
      - uses: actions/upload-artifact@v5
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          overwrite: true

  report:
    needs: [package, fuzz]
    if: ${{ !cancelled() && needs.package.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: opjury
      - run: sudo apt-get update && sudo apt-get install -y ./opjury_*.deb
      - uses: actions/download-artifact@v6
        with:
          pattern: shard-*
          path: shards
      - name: Merge
        run: opjury report shards --out nightly --strict
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat nightly/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: nightly
          path: nightly
          overwrite: true
