"""Tissues and microscopes of every kind, drawn at random."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from napari_rootseg.nuclei.simulation.microscope import Microscope
from napari_rootseg.nuclei.simulation.tissue import Tissue
from napari_rootseg.random_fields import chance, log_uniform


def random_tissue(rng: Generator) -> Tissue:
    tissue = _with_any_chromatin(rng, _any_packing(rng))
    if chance(rng, 0.3):
        return _with_walls(rng, tissue)
    tissue = _with_any_background(rng, tissue)
    kind = rng.random()
    if kind < 0.12:  # A culture, or an epithelium.
        z_stretch = log_uniform(rng, 0.28, 1) if chance(rng, 0.8) else rng.uniform(1, 2)
        return replace(tissue, outline="sheet", z_stretch=z_stretch, gap=rng.uniform(0.85, 1.7))
    if kind < 0.32:
        return replace(
            tissue, size_range=rng.uniform(2, 3.5), size_spread=0.06, gap=log_uniform(rng, 0.9, 3), in_rows=False
        )
    if kind < 0.42:
        return replace(tissue, elongation=rng.uniform(2.2, 4), aligned=chance(rng, 0.75), gap=rng.uniform(0.85, 2))
    if kind < 0.52 and not tissue.is_faint:  # Brains and early embryos have hardly any room between their nuclei.
        return replace(tissue, gap=rng.uniform(0.72, 0.9), marked_fraction=1, seam=rng.uniform(0.15, 0.7))
    return replace(tissue, outline="root") if tissue.gap > 1.2 and chance(rng, 0.4) else tissue


def random_microscope(rng: Generator, tissue: Tissue) -> Microscope:
    """Tissue that is faint against its background is worth imaging only with a good camera."""
    microscope = Microscope(
        blur=(_axial_blur(rng, tissue), rng.uniform(0.02, 0.2 if chance(rng, 0.25) else 0.12)),
        haze=log_uniform(rng, 0.02, 1.2),
        light_at_bottom=log_uniform(rng, 0.15, 1),
        shading=rng.uniform(0, 0.3),
        background=log_uniform(rng, 0.005, 0.5),
        specks=log_uniform(rng, 0.003, 0.1) if chance(rng, 0.35) else 0,
        photons=log_uniform(rng, 2.5, 300),
        read_noise=log_uniform(rng, 0.005, 0.25),
        saturation=rng.uniform(0.7, 2) if chance(rng, 0.15) and not tissue.is_faint else np.inf,
        tails=log_uniform(rng, 0.3, 6) * chance(rng, 0.4),
        stripes=rng.uniform(0.05, 0.3) * chance(rng, 0.1),
        scattering=rng.uniform(0.3, 1) * chance(rng, 0.25),
        flicker=log_uniform(rng, 0.02, 0.12) * chance(rng, 0.15),
    )
    # Nuclei too close for the microscope would be one glow, and the network would learn to count in any glow.
    if chance(rng, 0.7 if tissue.gap < 0.9 or tissue.is_faint else 0.25):
        blur = rng.uniform(0.02, 0.18) * min(1, tissue.z_stretch), rng.uniform(0.01, 0.09)
        microscope = replace(microscope, blur=blur, haze=log_uniform(rng, 0.005, 0.3), tails=0, scattering=0)
    if tissue.is_faint or chance(rng, 0.25):
        microscope = replace(microscope, photons=log_uniform(rng, 300, 1e4), read_noise=log_uniform(rng, 0.001, 0.02))
        return replace(microscope, light_at_bottom=log_uniform(rng, 0.03, 1))
    return microscope


def _axial_blur(rng: Generator, tissue: Tissue) -> float:
    """Through a weak objective a nucleus looks twice as deep as it is wide."""
    most = 0.55 if chance(rng, 0.2) and tissue.size_range == 1 and tissue.gap > 0.9 else 0.3
    return rng.uniform(0.04, most) * min(1, tissue.z_stretch)


def _any_packing(rng: Generator) -> Tissue:
    return Tissue(
        outline="everywhere" if chance(rng, 0.5) else "cluster",
        heading=rng.uniform(-0.8, 0.8),
        tip_offset=rng.uniform(0.3, 1.3),
        gap=rng.uniform(0.78, 1.25) if chance(rng, 0.58) else log_uniform(rng, 1.2, 4.5),
        in_rows=chance(rng, 0.12),
        marked_fraction=log_uniform(rng, 0.05, 1) if chance(rng, 0.15) else 1,
        size_spread=rng.uniform(0.03, 0.22),
        elongation=log_uniform(rng, 1.02, 2.3),
        aligned=chance(rng, 0.15),
        z_stretch=log_uniform(rng, 0.7, 1.7) if chance(rng, 0.85) else rng.uniform(1.6, 2.6),
        brightness_spread=rng.uniform(0.05, 0.7),
        flaring_fraction=0.08 * chance(rng, 0.15),
        dividing_fraction=0.06 * chance(rng, 0.25),
        seam=rng.uniform(0.3, 1),
        cytoplasm=log_uniform(rng, 0.01, 0.3),
        walls=0,
        bend=rng.uniform(0.1, 0.6) * chance(rng, 0.5),
    )


def _with_any_background(rng: Generator, tissue: Tissue) -> Tissue:
    if chance(rng, 0.12):  # The marker leaks into its cell.
        return replace(tissue, bleeding=rng.uniform(0.05, 0.4), mottle=rng.uniform(0, 0.3))
    if chance(rng, 0.13):  # Nuclei that are little brighter than the tissue, as in a cleared brain.
        cytoplasm = log_uniform(rng, 0.3, 2)
        tissue = replace(tissue, marked_fraction=log_uniform(rng, 0.02, 1))
        return replace(tissue, cytoplasm=cytoplasm, mottle=rng.uniform(0.03, 0.15) / cytoplasm)
    fibres = log_uniform(rng, 0.3, 2) * chance(rng, 0.08)
    return replace(tissue, mottle=rng.uniform(0.1, 0.5) * chance(rng, 0.3), fibres=fibres)


def _with_any_chromatin(rng: Generator, tissue: Tissue) -> Tissue:
    if chance(rng, 0.2):  # A marker that fills the nucleus evenly.
        if chance(rng, 0.5):
            tissue = replace(tissue, elongation=rng.uniform(1, 1.3), z_stretch=1, bend=0, cytoplasm=0.01)
        return replace(tissue, roughness=0, chromatin=0, nucleolus=0, rim=rng.uniform(-1.4, 0) * chance(rng, 0.5))
    return replace(
        tissue,
        roughness=rng.uniform(0, 0.12),
        chromatin=rng.uniform(0.03, 0.45),
        nucleolus=rng.uniform(-1, 1) if chance(rng, 0.3) else rng.uniform(0.5, 1) * chance(rng, 0.3),
        nucleolus_size=rng.uniform(0.15, 0.45),
        rim=rng.uniform(0.7, 1.6) if chance(rng, 0.1) else rng.uniform(-0.9, 0.6),
        clumps=rng.uniform(0.08, 0.35) * chance(rng, 0.4),
        foci=log_uniform(rng, 0.5, 4) * chance(rng, 0.18),
    )


def _with_walls(rng: Generator, tissue: Tissue) -> Tissue:
    walled = replace(
        tissue,
        outline="root" if chance(rng, 0.55) else tissue.outline,
        gap=log_uniform(rng, 1.3, 4),
        marked_fraction=0 if chance(rng, 0.1) else log_uniform(rng, 0.08, 1),
        elongation=log_uniform(rng, 1.02, 2.1),
        z_stretch=log_uniform(rng, 0.85, 1.4),
        rim=min(tissue.rim, 0.6),
        bleeding=rng.uniform(0, 0.45) * chance(rng, 0.45),
        walls=log_uniform(rng, 0.2, 5),
        debris=log_uniform(rng, 0.005, 0.05) * chance(rng, 0.6),
        plastids=log_uniform(rng, 0.03, 0.8) * chance(rng, 0.2),
        mottle=rng.uniform(0.05, 0.3) * chance(rng, 0.3),
    )
    if chance(rng, 0.1):  # Nuclei that only show through, in the channel of the walls.
        walled = replace(walled, cytoplasm=log_uniform(rng, 0.5, 2), walls=log_uniform(rng, 2, 10), bleeding=0)
        return replace(walled, gap=rng.uniform(1.3, 2.2), chromatin=0.05)
    return walled
