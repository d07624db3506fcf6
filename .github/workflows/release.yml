# A tag such as v0.2.0 publishes the npm packages, and a release with the plain archives.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: rustup default 1.95
      - run: test "v$(cargo pkgid -p lagtrace | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - run: .ci/run
      - run: scripts/package all
      - run: scripts/check-install packages
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  publish:
    needs: package
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write # npm's trusted publishing
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - name: Publish the platforms, and then the package that depends on them
        run: |
          for package in ./dist/lagtrace-linux-*.tgz ./dist/lagtrace-[0-9]*.tgz; do
            npm publish --access public --provenance "$package"
          done
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes dist/*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
