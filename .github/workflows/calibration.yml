name: Calibration

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
    inputs:
      seed:
        description: The seed of the full run
        type: number
        default: 1

permissions:
  contents: read

jobs:
  sbc:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    defaults:
      run:
        # Naming the shell turns on pipefail, so that tee does not hide a failure.
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - run: rustup toolchain install 1.100 --profile minimal && rustup default 1.100
      - name: Every sampler
        env:
          SEED: ${{ inputs.seed || 1 }}
        run: cargo xtask sbc --seed "$SEED" | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Deliberate faults
        if: ${{ !cancelled() }}
        run: cargo xtask sbc --mutants | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: calibration
          path: |
            target/sbc
            target/sbc-mutants
