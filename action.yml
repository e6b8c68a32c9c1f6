name: reprobox triage
description: Replay and bisect the bundle on an issue, and keep one comment up to date
inputs:
  issue:
    description: The issue's address
    default: ${{ github.event.issue.html_url }}
  token:
    description: A token that may comment on the issue
    default: ${{ github.token }}
  repo:
    description: A checkout with its whole history, in which to find the commit. Empty stops at the release.
    default: ""
  budget:
    description: The time after which the comment says what is known by then
    default: 30m
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Install reprobox and its isolation
      shell: bash
      env:
        SOURCE: ${{ github.action_path }}
      run: sh "$SOURCE/workflows/install.sh" "$RUNNER_TEMP/reprobox"
    # Inputs reach the shell only as variables, and reprobox reads the issue's text itself.
    - name: Triage
      shell: bash
      env:
        ISSUE: ${{ inputs.issue }}
        REPO: ${{ inputs.repo }}
        BUDGET: ${{ inputs.budget }}
        GITHUB_TOKEN: ${{ inputs.token }}
        GITEA_TOKEN: ${{ inputs.token }}
        GITEA_URL: ${{ github.server_url }}
      # The report quotes a stranger, and a runner obeys some of the lines that a step prints.
      run: |
        pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$pause"
        trap 'echo "::$pause::"' EXIT
        "$RUNNER_TEMP/reprobox/reprobox" triage --repo="$REPO" --budget="$BUDGET" --pick last --comment --yes \
          --output "$RUNNER_TEMP/small.reprobox.tar.gz" -- "$ISSUE" 2>&1
