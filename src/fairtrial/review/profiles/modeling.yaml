name: modeling
rerun: true
guidance: |
  Review this as a statistical or machine-learning result that is about to be reported. Look at:
  - Reproducibility: seeds, versions, data, and commands that give the stated numbers again.
  - Leakage: test data, the target or the future reaching training, scaling, selection or tuning.
  - Metrics: the right ones, computed rightly, on the right rows.
  - Baselines: a simple one, given the same data and the same care.
  - Statistics: sample sizes, intervals, repeated tests, and claims that the numbers do not bear.
  - Figures against text: each figure, table and sentence agrees with the results.
  - Personal data: none is exposed or used without need.
  - Compute: what it takes is stated, and comparisons are made at equal cost.
  Leakage and fabrication are always BLOCKERs. Do not judge novelty.
