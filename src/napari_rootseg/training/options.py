"""The training options that all tasks share. The dock's fields and the command's flags are made from these."""

from enum import StrEnum

from napari_rootseg.options import CheckedOptions, option


class Start(StrEnum):
    MODEL = "model"
    SCRATCH = "scratch"
    PAPER = "paper"


class LossName(StrEnum):
    DEFAULT = "default"
    BCE = "bce"
    WEIGHTED = "weighted"
    DICE = "dice"
    GENERALISED_DICE = "generalised-dice"


class Sampling(StrEnum):
    MARKED = "marked"
    UNIFORM = "uniform"
    IMPORTANCE = "importance"


class Options(CheckedOptions, frozen=True):
    minutes: float = option(2, "Minutes", "The wall time of the whole job.", gt=0, le=100_000)
    start: Start = option(
        Start.MODEL, "Start from", "A trained model, or our network or this job's paper's network, both untrained."
    )
    steps: int = option(
        0, "Steps", "Stop after so many, which repeats a run exactly. 0 fills the time.", ge=0, le=10**9
    )
    seed: int = option(0, "Seed", "For all random choices.", ge=0, le=10**9)
    loss: LossName = option(LossName.DEFAULT, "Loss", "Ours, or one of the papers'.")
    foreground_weight: float = option(10, "Foreground weight", "For the weighted cross-entropy.", gt=0, le=10_000)
    sampling: Sampling = option(
        Sampling.MARKED, "Sampling", "Crops around what is marked, anywhere, or by importance with a corrected loss."
    )
    sampling_offset: float = option(
        0.004, "Sampling offset", "Added to a crop's share of foreground in importance sampling.", gt=0, le=1
    )
    flips: bool = option(True, "Flips and turns", "Mirror crops, and turn them about z.")
    shot_noise: bool = option(True, "Shot noise", "Add the noise of fewer photons to some crops.")
    fading: bool = option(True, "Fading with depth", "Dim some crops along z.")
    simulated_share: float = option(
        0.33, "Simulated share", "Of all crops. They keep the model from forgetting what it knew.", ge=0, le=1
    )
    learning_rate: float = option(0, "Learning rate", "At its peak. 0 chooses one that suits the start.", ge=0, le=1)
