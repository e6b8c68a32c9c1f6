# For .github/workflows or .gitea/workflows. Triages an issue when a maintainer gives it the label `reprobox`.
# Each night it triages all open issues with that label, and updates the comment if an answer has changed.
name: Triage
on:
  issues:
    types: [labeled]
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
  issues: write
jobs:
  triage:
    # Gitea does not always report which label was added.
    if: >-
      github.event_name == 'schedule' || github.event.label.name == 'reprobox' ||
      !github.event.label && contains(github.event.issue.labels.*.name, 'reprobox')
    runs-on: ubuntu-latest
    timeout-minutes: 45
    concurrency: reprobox-${{ github.event.issue.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # With the previous night's results, a run tries only new issues and new releases.
      - uses: actions/cache@v4
        if: github.event_name == 'schedule'
        with:
          path: |
            ~/.local/state/reprobox/triages
            ~/.local/state/reprobox/bisections
          key: reprobox-${{ github.run_id }}
          restore-keys: reprobox-
      - uses: reprobox/reprobox@main
        with:
          repo: .
          budget: 30m
