# The conformance suite on every pull request. Copy it to .github/workflows/, and set the repository
# variable OPJURY_REPOSITORY to where opjury's source is (owner/name).
name: opjury conformance

on:
  pull_request:

permissions:
  contents: read

env:
  TARGET: cpu # or your own: a Python file, or a plugin that an added step builds
  KNOWN: tests/known-findings.json # it may be empty, but must exist

jobs:
  conform:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/checkout@v5
        with:
          # With none, opjury is this repository, and the pull request's own build is judged.
          repository: ${{ vars.OPJURY_REPOSITORY || github.repository }}
          path: .opjury
      - name: Build opjury
        run: |
          .opjury/dev build
          echo "$PWD/.opjury/build/release/bin" >> "$GITHUB_PATH"
      - name: Judge
        run: opjury conform --target "$TARGET" --known "$KNOWN" --out conformance
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat conformance/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: conformance
          path: conformance
          overwrite: true
