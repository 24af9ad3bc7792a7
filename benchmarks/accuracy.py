"""Score the bundled models, with their default settings, on data that they have never seen.

The exit status is 1 if the roots score under 0.93 at contrast 10, or the embryos under 0.88.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from clicks import Sample
from hybrids import add_data_options, hybrid_scans

from napari_rootseg import segment_roots
from napari_rootseg.roots.scores import tolerant_f1

DIAMETERS = {"embryo": 15.0, "organoid": 11.5}
LEAST_ROOT_F1, LEAST_EMBRYO_F1 = 0.93, 0.88


def score_roots(options: argparse.Namespace, contrast: int) -> float:
    scores = {
        each.name: tolerant_f1(segment_roots(each.scan).mask, each.mask.data)
        for each in hybrid_scans(options, contrast)
    }
    mean = float(np.mean(list(scores.values())))
    each = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
    print(f"Roots, hybrid scans, contrast {contrast}: mean F1 at 2 steps {mean:.3f} ({each})", flush=True)
    return mean


def score_nuclei(data: Path, kind: str, estimate: bool) -> float:
    paths = (path for path in sorted((data / "nuclei/test").glob(f"{kind}*.tif")) if "." not in path.stem)
    matchings = [Sample.read(path, DIAMETERS[kind]).match(None, estimate)[1] for path in paths]
    mean = float(np.mean([matching.f1 for matching in matchings]))
    right, false, missed = np.sum(
        [[len(m.pairs), len(m.false_positives), len(m.false_negatives)] for m in matchings], 0
    )
    how = "diameter estimated" if estimate else f"diameter {DIAMETERS[kind]}"
    print(
        f"Nuclei, real {kind}s, {how}: mean F1 {mean:.3f} ({right} right, {false} false, {missed} missed)", flush=True
    )
    return mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_options(parser)
    options = parser.parse_args()
    roots = {contrast: score_roots(options, contrast) for contrast in (10, 6)}
    nuclei = {kind: [score_nuclei(options.data, kind, estimate) for estimate in (False, True)] for kind in DIAMETERS}
    sys.exit(roots[10] < LEAST_ROOT_F1 or min(nuclei["embryo"]) < LEAST_EMBRYO_F1)


if __name__ == "__main__":
    main()
