# Tests every push and pull request. On main it also runs the notebooks again and publishes the
# site, for which the repository's Pages source must be set to "GitHub Actions".
name: Test and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version-file: .python-version, cache: pip }
      - run: .ci/run

  publish:
    if: github.event_name == 'push' && github.ref == 'refs/heads/main'
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 60
    concurrency: pages
    permissions:
      contents: read
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version-file: .python-version, cache: pip }
      - run: make refresh site
      - uses: actions/upload-pages-artifact@v4
        with: { path: _docs }
      - id: deploy
        uses: actions/deploy-pages@v4
