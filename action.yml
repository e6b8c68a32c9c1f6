name: reprobox triage
description: Reproduce and bisect an issue, with or without a bundle, and keep one comment up to date
inputs:
  issue:
    description: The URL of the issue
    default: ${{ github.event.issue.html_url }}
  label:
    description: If no issue is given, as in a nightly run, triage every open issue that has this label
    default: reprobox
  token:
    description: A token that may comment on the issue
    default: ${{ github.token }}
  repo:
    description: A checkout with its full history, used to find the commit that introduced the bug. If empty, only the release is found.
    default: ""
  budget:
    description: The time limit. When it is reached, the comment reports the results so far.
    default: 30m
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - name: Install reprobox and its sandbox
      shell: bash
      env:
        SOURCE: ${{ github.action_path }}
      run: sh "$SOURCE/workflows/install.sh" "$RUNNER_TEMP/reprobox"
    # Inputs reach the shell only as environment variables, and reprobox reads the issue's text itself.
    - name: Triage
      shell: bash
      env:
        ISSUE: ${{ inputs.issue }}
        LABEL: ${{ inputs.label }}
        PROJECT: ${{ github.repository }}
        REPO: ${{ inputs.repo }}
        BUDGET: ${{ inputs.budget }}
        GITHUB_TOKEN: ${{ inputs.token }}
        GITEA_TOKEN: ${{ inputs.token }}
        GITEA_URL: ${{ github.server_url }}
      # The report quotes untrusted text, and the runner treats some printed lines as workflow commands, so those are turned off.
      run: |
        pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
        echo "::stop-commands::$pause"
        trap 'echo "::$pause::"' EXIT
        if [ -n "$ISSUE" ]; then
          sources=(--pick last --output "$RUNNER_TEMP/small.reprobox.tar.gz" -- "$ISSUE")
        else
          sources=(--label="$LABEL" -- "$GITEA_URL/$PROJECT")
        fi
        "$RUNNER_TEMP/reprobox/reprobox" triage --repo="$REPO" --budget="$BUDGET" --comment --yes "${sources[@]}" 2>&1
