# Two jobs for .gitlab-ci.yml. docs/triage.md explains how to start the triage job from a label or a schedule.

# A trigger starts every job of its branch, so keep this job by itself on a branch named reprobox-triage.
triage:
  image: golang:bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE =~ /^(trigger|schedule)$/ && $CI_COMMIT_BRANCH == "reprobox-triage"
  resource_group: reprobox
  timeout: 45m
  variables:
    GIT_DEPTH: "0"
    REPROBOX_COMMIT: main
    REPROBOX_HOME: $CI_PROJECT_DIR/.reprobox
  cache:
    key: reprobox
    paths: [.reprobox/triages, .reprobox/bisections]
  before_script:
    - git clone --quiet https://github.com/reprobox/reprobox /tmp/reprobox-source
    - git -C /tmp/reprobox-source checkout --quiet "$REPROBOX_COMMIT"
    - sh /tmp/reprobox-source/workflows/install.sh /usr/local/bin
    - git fetch --quiet --tags origin "$CI_DEFAULT_BRANCH" && git checkout --quiet --detach FETCH_HEAD
  script:
    - |
      if [ "$CI_PIPELINE_SOURCE" = schedule ]; then
        reprobox triage "$CI_PROJECT_URL" --label reprobox --repo . --budget 30m --comment --yes
        exit
      fi
    - |
      issue=$(python3 - <<'END'
      import json, os
      with open(os.environ["TRIGGER_PAYLOAD"], encoding="utf-8") as file:
          event = json.load(file)
      labels = event.get("changes", {}).get("labels", {})
      had, has = ("reprobox" in [each["title"] for each in labels.get(when) or ()] for when in ("previous", "current"))
      if event.get("object_kind") in ("issue", "work_item") and has and not had:
          print(int(event["object_attributes"]["iid"]))
      END
      )
    - if [ -n "$issue" ]; then reprobox triage "$CI_PROJECT_URL/-/issues/$issue" --repo . --budget 30m --pick last --comment --yes; fi

# Add this job to the project's own jobs.
test:
  image: golang:bookworm
  before_script:
    - apt-get update -qq && apt-get install -qq python3-venv
    - python3 -m venv /tmp/venv && . /tmp/venv/bin/activate
    - pip install . pytest "reprobox @ git+https://github.com/reprobox/reprobox"
  script:
    - pytest --reprobox=bundles
  artifacts:
    when: on_failure
    paths: [bundles]
