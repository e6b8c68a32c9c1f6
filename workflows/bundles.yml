# For .github/workflows or .gitea/workflows. Uploads a bundle for each failing test.
name: Tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install . pytest "reprobox @ git+https://github.com/reprobox/reprobox"
      - name: Test
        run: pytest --reprobox=bundles
      # Gitea supports only version 3 of this action.
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: bundles
          path: bundles
