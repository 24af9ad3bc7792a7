"""How often an audit's interval holds the true count. A simulated user gives 100 right answers in each."""

import argparse
from pathlib import Path

import numpy as np
from clicks import Sample
from nuclei_sets import packed, real, teaching_sets

from napari_rootseg import Audit, NucleiDetection, detect_nuclei

ANSWERS = 100


def audited(sample: Sample, result: NucleiDetection, audits: int) -> tuple[float, float]:
    """Return the coverage, and the median half-width over the true count."""
    matching = sample.matched(result)
    is_real = {tuple(point[1:]) for point in result.points[matching.pairs[:, 0]].tolist()}
    missed = sample.centres[matching.false_negatives]
    intervals = []
    for seed in range(audits):
        audit = Audit(result, seed)
        for _ in range(ANSWERS):
            point, size = audit.question()
            if size is None:
                audit.answer(point[1:] in is_real)
            else:
                offsets = (missed - point[1:]) / size
                audit.answer(((offsets >= -0.5) & (offsets < 0.5)).all(1).sum())
        intervals.append(audit.scores().count[1:])
    low, high = np.transpose(intervals)
    count = len(sample.centres)
    return np.mean((low <= count) & (count <= high)), np.median(high - low) / 2 / count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds nuclei/")
    parser.add_argument("--design", action="store_true", help="use the stacks on which the method was designed")
    parser.add_argument("--audits", type=int, default=1000)
    options = parser.parse_args()
    sets = teaching_sets(options.data, options.design)
    samples = {name: sets[name][1] for name in ("plastids", "walls", "embryos", "organoids")}
    samples |= {} if options.design else {"cultured": real(options.data, "test", "cultured")}
    cases = [(name, max(own, key=lambda each: len(each.centres)), None) for name, own in samples.items()]
    cases += [("packed", packed(300 if options.design else 700), threshold) for threshold in (None, 0.7)]
    print("| Stack | Nuclei | False | Missed | Coverage | Half-width |")
    for name, sample, threshold in cases:
        result = detect_nuclei(sample.stack, diameter=sample.diameter, threshold=threshold)
        coverage, width = audited(sample, result, options.audits)
        _, false, missed = sample.counts(result.points[:, 1:])
        print(f"| {name} | {len(sample.centres)} | {false} | {missed} | {coverage:.1%} | {width:.1%} |", flush=True)
