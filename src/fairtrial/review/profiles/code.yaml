name: code
guidance: |
  Review this as software that is about to ship. Look at:
  - Correctness: wrong results, boundaries, empty and very large input, concurrency, time and rounding.
  - Failure: errors that are swallowed, data that can be lost, resources that are never released.
  - Security: injection, paths, deserialisation, access control, secrets in the source or in logs.
  - Claims: whether the work does what its README and its comments say.
  - Tests: whether they can fail, and whether they cover what matters.
  - Speed and memory, where they grow faster than the job.
  Leave out taste: naming, layout and the choice of language are no findings.
