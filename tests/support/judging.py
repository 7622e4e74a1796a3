"""Simulates runs whose judge errs, with labels on a random part of each."""

import numpy as np

from fairtrial.stats.agreement import Stratum, corrected_rate
from fairtrial.stats.proportions import wilson


def correction_coverage(cases, labels, rate, recall, false_pass, runs=3000):
    """How often the corrected interval holds the true rate, its mean width, and how often the judge's own does."""
    draw = np.random.default_rng(0)
    # By the judge's verdict, then by the truth.
    chances = [rate * recall, (1 - rate) * false_pass, rate * (1 - recall), (1 - rate) * (1 - false_pass)]
    labelled, rest = (draw.multinomial(n, chances, runs).reshape(runs, 2, 2) for n in (labels, cases - labels))
    covered = width = uncorrected = 0
    for known, whole in zip(labelled.tolist(), (labelled + rest).sum(axis=2).tolist(), strict=True):
        strata = [
            Stratum(size / cases, good / (good + bad) if good + bad else None, good + bad)
            for (good, bad), size in zip(known, whole, strict=True)
        ]
        _, low, high = corrected_rate(strata, cases)
        covered, width = covered + (low <= rate <= high), width + high - low
        low, high = wilson(whole[0] / cases, cases)
        uncorrected += low <= rate <= high
    return covered / runs, width / runs, uncorrected / runs
