name: Check

on:
  push:
    branches: [main]
  pull_request:
  # ComfyUI changes even when the pack does not.
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: ComfyUI ${{ matrix.comfyui }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        comfyui: [pinned, newest]
    env:
      # The runner comes with Chrome.
      CHROMIUM: google-chrome
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # check.py fetches the pinned ComfyUI only if it finds none there.
      - if: matrix.comfyui == 'newest'
        uses: actions/checkout@v5
        with:
          repository: Comfy-Org/ComfyUI
          path: .host/ComfyUI
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python scripts/check.py
        env:
          PIP_NO_CACHE_DIR: "1"
