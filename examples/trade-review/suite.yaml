# A golden set for a rule-based reviewer of trades. The gold is labels, never prose.
cases: cases.yaml
rubric: rubric.csv
input: "{{ trades }}"
target:
  python: reviewer:review
vars:
  labels: [averaging_down, exit_discipline, position_size, entry, concentration]
  must: []        # The labels that must fire. All the others must not.
  headline: ""    # Blank where the right headline has no label yet.
checks:
  - name: must fire
    includes: "{{ must }}"
    path: labels
    when: must
  - name: must not fire
    not_includes: "{{ labels | reject('in', must) | list }}"
    path: labels
  - name: headline
    equals: "{{ headline }}"
    path: headline
    when: headline
  - name: not called clean
    not_equals: clean
    path: headline
    when: not headline
  - name: two motives at most
    schema: {type: object, required: [motives], properties: {motives: {type: array, maxItems: 2}}}
