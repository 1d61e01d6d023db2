# On a tag such as v0.1.0: tests, builds the package, and uploads it to PyPI. PyPI must list this
# workflow, with the environment "pypi", as a trusted publisher; no token is stored.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version-file: .python-version, cache: pip }
      - name: The tag is the version in settings.ini
        run: grep -Fx "version = ${GITHUB_REF_NAME#v}" settings.ini
      - run: make test
      - run: pipx run build
      - uses: actions/upload-artifact@v4
        with: { name: dist, path: dist }

  upload:
    needs: build
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - uses: pypa/gh-action-pypi-publish@release/v1
