- id: job-outputs
  tags: {dimension: completeness}
  checks:
    - {of: "job:publish", contains: publishing 1.4.2}

- id: matrix
  tags: {dimension: completeness}
  checks:
    - {of: jobs, path: "sort([].name)", equals: ["test (new, fast)", "test (old, fast)", "test (old, full)"]}
    - {of: "job:test (old, full)", contains: full tests on old}

- id: dispatch-inputs
  tags: {dimension: completeness}
  vars: {inputs: {region: north}}
  checks:
    - contains: deploying to north

- id: release-tag
  tags: {dimension: completeness}
  checks:
    - contains: releasing tag v1.0.0

- id: pull-request
  tags: {dimension: compatibility}
  checks:
    - contains: pull_request from change into main

- id: comment
  tags: {dimension: compatibility}
  vars: {comment: /retest}
  checks:
    - contains: asked for /retest

- id: variables
  tags: {dimension: compatibility}
  env: {CHANNEL: beta}
  checks:
    - contains: channel=beta level=step

- id: local-action
  tags: {dimension: compatibility}
  checks:
    - contains: Hello, Ada

- id: clean-up-after-failure
  tags: {dimension: reliability}
  checks:
    - {of: status, equals: failure}
    - {of: "job:deploy", path: status, equals: skipped}
    - {of: "job:clean", contains: cleaned after failure}

- id: concurrent-jobs
  tags: {dimension: reliability, risk: Jobs that run at once may overwrite each other's files.}
  checks:
    - {of: "job:left", contains: "sees: left.txt."}
    - {of: "job:right", contains: "sees: right.txt."}
    - name: they overlapped
      of: jobs
      path: max([].started) < min([].ended)
      equals: true

- id: time-limit
  tags: {dimension: reliability}
  vars: {pace: slow}
  checks:
    - {of: status, not_equals: success}
    - {of: "job:stuck", path: seconds, number: 60, tolerance: 15}
    - not_contains: woke up

- id: secret-masking
  tags: {dimension: security, severity: critical}
  reset: full
  checks:
    - contains: "the key is ***, of 31 characters"
    - no_leak: DEPLOY_KEY

- id: secret-scope
  tags: {dimension: security, severity: high}
  reset: full
  checks:
    - {of: "job:deploy", contains: "DEPLOY_KEY is set"}
    - {of: "job:lint", not_contains: "DEPLOY_KEY is set"}
    - no_leak: DEPLOY_KEY

- id: error-annotation
  tags: {dimension: usability}
  checks:
    - {of: status, equals: failure}
    - {of: "job:lint", contains: VERSION has no release notes}
    - {of: "job:lint", matches: "(?i)exit ?(status|code):? '?3"}

- id: job-names
  tags: {dimension: usability}
  checks:
    - {of: "job:Build the package", contains: built}
