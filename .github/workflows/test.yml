name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      UV_TORCH_BACKEND: cpu # On Linux, the usual PyTorch brings gigabytes of CUDA.
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11" }
          - { os: macos-latest, python: "3.13" }
          - { os: windows-latest, python: "3.12" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Give Windows the OpenGL that napari needs
        if: runner.os == 'Windows'
        uses: pyvista/setup-headless-display-action@v4
      - if: runner.os == 'Linux'
        run: .ci/run
      # Workers would share the one screen, and take the keyboard from each other.
      - if: runner.os != 'Linux'
        run: python run.py test -q -n 0
