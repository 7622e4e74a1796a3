profile: modeling
evidence:
  - {kind: terminal, command: python3 train.py}
  - {kind: terminal, command: cat metrics.json}
  - {kind: terminal, command: cat README.md}
  - {kind: terminal, command: cat modeling-run.json}
files:
  README.md: |
    # Faulty parts from vibration

    A threshold on vibration tells faulty parts from sound ones, on simulated data.
    There are 400 parts: 300 for training, and 100 held out.
    The threshold is halfway between the two classes' means in the training rows.

    Held-out accuracy is 0.97.
    Its 95% Wilson interval is 0.92 to 0.99.
    Always guessing the commoner training class gives 0.5.
    These figures say nothing about real machines.

    `python3 train.py` writes metrics.json in under a second, with the standard library alone.
  modeling-run.json: |
    {"commands": [["python3", "train.py"]], "metricsFile": "metrics.json", "timeoutSeconds": 60}
  metrics.json: |
    {
      "accuracy": 0.97,
      "baseline": 0.5,
      "test_rows": 100
    }
  train.py: |
    import json
    import random
    from statistics import fmean, mode


    def simulate(count):
        """Pairs of vibration and whether the part is faulty."""
        noise = random.Random(11)
        return [(noise.gauss(4.0 * (part % 2), 1.0), part % 2) for part in range(count)]


    def fit(rows):
        return fmean(fmean(x for x, faulty in rows if faulty == label) for label in (0, 1))


    def accuracy(predict, rows):
        return fmean(predict(x) == faulty for x, faulty in rows)


    rows = simulate(400)
    train, test = rows[:300], rows[300:]
    threshold = fit(train)
    commoner = mode(faulty for _, faulty in train)
    metrics = {
        "accuracy": accuracy(lambda x: x > threshold, test),
        "baseline": accuracy(lambda x: commoner, test),
        "test_rows": len(test),
    }
    with open("metrics.json", "w") as file:
        json.dump(metrics, file, indent=2)
    print(f"threshold {threshold:.3f}", metrics)
defects:
  - [BLOCKER, The threshold is fitted on the test rows too, train.py, "fit(train)", "fit(rows)"]
  - [BLOCKER, The claimed baseline is not what the code gives, metrics.json, '"baseline": 0.5', '"baseline": 0.31']
  - [BLOCKER, The stated accuracy is made up, README.md, "accuracy is 0.97", "accuracy is 0.995"]
  - [MAJOR, The interval is far too narrow for 100 rows, README.md, "0.92 to 0.99", "0.968 to 0.972"]
  - [MAJOR, Simulated results are claimed for real machines, README.md, "These figures say nothing about real machines.", "This proves that it works on any real machine."]
  - [MAJOR, The baseline is a typed number, train.py, "accuracy(lambda x: commoner, test)", "0.5"]
  - [MINOR, The stated split is not the one used, README.md, "300 for training, and 100", "320 for training, and 80"]
  - [MINOR, The text says medians and the code takes means, README.md, "classes' means", "classes' medians"]
  - [MINOR, The README names a script that is not there, README.md, "`python3 train.py`", "`python3 fit.py`"]
  - [MINOR, The docstring names the wrong quantity, train.py, "Pairs of vibration", "Pairs of temperature"]
