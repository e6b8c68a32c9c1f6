# For .github/workflows or .gitea/workflows. It triages an issue when a maintainer gives it the label `reprobox`.
name: Triage
on:
  issues:
    types: [labeled]
permissions:
  contents: read
  issues: write
jobs:
  triage:
    # Gitea does not always say which label is the new one.
    if: github.event.label.name == 'reprobox' || !github.event.label && contains(github.event.issue.labels.*.name, 'reprobox')
    runs-on: ubuntu-latest
    timeout-minutes: 45
    concurrency: reprobox-${{ github.event.issue.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: reprobox/reprobox@main
        with:
          repo: .
          budget: 30m
