"""Running a job in this process, from its start or from its last checkpoint."""

import contextlib
import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from napari_rootseg.engine.building import build_network, lean_architecture, new_network
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import THRESHOLDS, Model, load_model
from napari_rootseg.errors import RootsegError
from napari_rootseg.fine_tuning.clock import Clock
from napari_rootseg.fine_tuning.folder import JobFolder, Outcome, Status
from napari_rootseg.io.files import csv_text, sha256, write_bytes, write_text
from napari_rootseg.progress import Progress
from napari_rootseg.training.loop import Trainer
from napari_rootseg.training.options import Start
from napari_rootseg.training.plan import Scores, TrainingPlan, Verdict, score_at

_RATES = {Start.SCRATCH: 3e-3, Start.PAPER: 1e-3}  # A plan has its own for a trained model.
_REPORT_SECONDS, _CHECKPOINT_SECONDS, _CLOSING_SECONDS = 1, 15, 2
_MOST_VALIDATIONS, _VALIDATION_FRACTION = 12, 0.06
_MOST_LOSSES = 500
_VERDICTS = {
    "better": "The new model is better",
    "same": "The new model is about as good as the old",
    "worse": "The new model is worse, so keep the old one",
    "unknown": "There was too little data to tell whether the new model is better",
}
_UNCHANGED = "No checkpoint beat the old model without forgetting, so this model has the old one's weights"
_AGREED = 0.98
_MOST_FORGOTTEN = 0.05
_EARLIER = "the bundled model of an earlier release"


class StoppedError(Exception):
    """The user has asked the job to stop."""


class _Best(NamedTuple):
    weights: dict[str, np.ndarray]
    threshold: float
    score: float
    overall: float

    @classmethod
    def at(cls, threshold: float, weights: dict[str, np.ndarray], scores: Scores) -> "_Best":
        return cls(weights, threshold, *(score_at(each, threshold) for each in scores))

    @classmethod
    def in_state(cls, state: dict[str, np.ndarray]) -> "_Best | None":
        weights = {name.removeprefix("best/"): array for name, array in state.items() if name.startswith("best/")}
        return cls(weights, *state["best"].tolist()) if weights else None

    def mends(self, old: "_Best") -> bool:
        """Whether it follows the labels far better, and changes little else. It may know them by heart."""
        return self.score >= old.score and 1 - self.overall < (1 - old.overall) / 2

    def state(self) -> dict[str, np.ndarray]:
        return {f"best/{name}": array for name, array in self.weights.items()} | {"best": np.array(self[1:])}


class Run:
    """`status` counts the seconds of all sittings together. This one began at the time `began`."""

    def __init__(self, folder: JobFolder, status: Status, began: float, progress: Progress) -> None:
        self._folder = folder
        self._status = status
        self._progress = progress
        self._settings = folder.settings()
        self._options = self._settings.checked_options()
        self._budget = 60 * self._options.minutes
        self._state = safetensors.numpy.load(folder.checkpoint.read_bytes()) if folder.checkpoint.exists() else None
        self._done = float(self._state["done"]) if self._state else 0
        spent = float(self._state["seconds"]) if self._state else 0
        status.losses, status.scores = (
            [row for row in rows if row[0] <= spent] for rows in (status.losses, status.scores)
        )
        self._clock = Clock(began - spent)
        self._reported = -math.inf
        self._validation_seconds = 0.0
        self._best = _Best.in_state(self._state or {})

    def finish(self) -> Outcome:
        settings = self._settings
        options = self._options
        self._parent = parent = self._starting_model()
        engine = Engine(parent, settings.device)
        self._device = str(engine.device.target)
        self._plan = plan = settings.fine_tuning.plan(settings.data, options, engine, self._check)
        data = tuple(_described(source.image.name, source.kind, source.truth) for source in settings.data)
        first, general = self._validate(engine)
        old = _Best.at(parent.description.threshold, parent.weights, first)
        before = old.score
        self._status.scores = self._status.scores or [(0, 0, before)]
        is_new = options.start is not Start.MODEL
        origin = f"{parent.name} (sha256 {parent.sha256})"
        network = new_network(plan.architecture, options.seed) if is_new else build_network(parent, plan.architecture)
        rate = options.learning_rate or _RATES.get(options.start, plan.settings.learning_rate)
        training = replace(plan.settings, learning_rate=rate, seed=options.seed)
        anchor = None if is_new else plan.anchor
        trainer = Trainer(network.to(self._device), plan.examples, plan.loss, training, 0.7 * is_new, anchor)
        self._least_general = -math.inf if is_new else general.max() - _MOST_FORGOTTEN
        if self._state:
            trainer.restore(self._state)
        try:
            self._train(trainer)
        except (StoppedError, KeyboardInterrupt):
            self._save_checkpoint(trainer)
            raise
        self._judge(trainer, is_last=True)
        best = self._best or old
        verdict = plan.validator.verdict(before, best.score)
        is_kept = is_new or verdict == "better" or (verdict == "unknown" and best.mends(old))
        best = best if is_kept else old
        threshold = best.threshold
        outcome = _outcome(plan, before, best, verdict, is_kept)
        scores = {"held-out F1 before": outcome.before, "held-out F1": outcome.after}
        description = {
            "threshold": threshold,
            "parent": None if is_new else origin,
            "training_data": (*data, f"held out: {plan.validator.description}"),
            "training_settings": options.model_dump(mode="json") | plan.facts | {"steps": trainer.step_count},
            "scores": {name: value for name, value in scores.items() if value is not None},
        }
        for name, column, rows in (
            ("training", "loss", self._status.losses),
            ("validation", "f1", self._status.scores),
        ):
            write_text(self._folder.path / f"{name}.csv", csv_text(("seconds", "step", column), rows))
        model = self._model(best.weights) if is_kept else self._unchanged()
        model = replace(model, description=model.description.model_copy(update=description))
        for path, each in zip(self._folder.pictures, (engine, Engine(model, self._device)), strict=True):
            plan.picture(each, path.stem.capitalize()).save(path)
        model.save(self._folder.path)
        self._status.seconds = self._clock.seconds()
        return outcome

    def _unchanged(self) -> Model:
        """The parent. Inputs that the job has added are there, with no weight."""
        parent = self._parent
        if parent.classifiers or self._plan.architecture == parent.description.network:
            return parent
        return self._model(build_network(parent, self._plan.architecture).weights())

    def _starting_model(self) -> Model:
        """If the bundled network has changed since the job began, its checkpoint stands in for the earlier one."""
        parent = load_model(self._settings.job, self._settings.model)
        if self._state is None or self._settings.model or self._options.start is Start.PAPER:
            return parent
        today = parent.description.network
        earlier = lean_architecture(self._state, today)
        if replace(earlier, in_channels=today.in_channels) == today:  # The job's options may add inputs.
            return parent
        weights = {name: self._state[name] for name in new_network(earlier, 0).state_dict()}
        return Model(parent.description.model_copy(update={"network": earlier}), weights, _EARLIER)

    def _train(self, trainer: Trainer) -> None:
        start = self._clock.seconds()
        done_before = self._done
        losses = []
        validated = saved = start
        while self._done < 1:
            stepped = self._clock.seconds()
            losses.append(trainer.step(self._done))
            if not math.isfinite(losses[-1]):
                raise RootsegError("Training diverged. Start a new job with a lower learning rate.")
            now = self._clock.seconds()
            end = self._budget - _CLOSING_SECONDS - 2 * self._validation_seconds - (now - stepped)
            by_time = done_before + (1 - done_before) * (now - start) / max(end - start, 1e-9)
            self._done = trainer.step_count / self._options.steps if self._options.steps and now < end else by_time
            if self._done >= 1 or now - self._last_loss_time() > max(_REPORT_SECONDS, self._budget / _MOST_LOSSES):
                self._status.losses.append((round(now, 1), trainer.step_count, round(float(np.mean(losses)), 4)))
                losses.clear()
            pause = max(self._budget / _MOST_VALIDATIONS, self._validation_seconds / _VALIDATION_FRACTION)
            if validated + pause < now < end - pause / 2:
                self._judge(trainer)
                validated = self._clock.seconds()
            if now - saved > min(_CHECKPOINT_SECONDS, self._budget / 20):
                self._save_checkpoint(trainer)
                saved = now
            self._check()

    def _last_loss_time(self) -> float:
        return self._status.losses[-1][0] if self._status.losses else 0

    def _judge(self, trainer: Trainer, is_last: bool = False) -> None:
        """Score the network as it is now, and keep it if it is the best so far and has not forgotten too much."""
        weights = trainer.network.weights()
        engine = Engine(self._model(weights), self._device)
        scores, general = self._validate(engine)
        validator = self._plan.validator
        remembers = (general >= self._least_general) & np.greater_equal(THRESHOLDS, validator.lowest)
        threshold = validator.threshold(scores, remembers | ~remembers.any(), self._parent.description.threshold)
        judged = _Best.at(threshold, weights, scores)
        self._status.scores.append((round(self._clock.seconds(), 1), trainer.step_count, round(judged.score, 4)))
        # The clock decides which earlier ones are seen, so a run that must repeat exactly keeps its last.
        may_count = is_last or (validator.is_enough and not self._options.steps)
        if may_count and remembers.any() and (self._best is None or judged[2:] >= self._best[2:]):
            self._best = judged

    def _validate(self, engine: Engine) -> tuple[Scores, np.ndarray]:
        start = self._clock.seconds()
        scores = self._plan.validator.score(engine)
        general = self._plan.general.score(engine).held_out
        self._validation_seconds = self._clock.seconds() - start
        return scores, general

    def _model(self, weights: dict[str, np.ndarray]) -> Model:
        fields = {"network": self._plan.architecture, "extra_inputs": self._plan.extra_inputs}
        return Model(self._parent.description.model_copy(update=fields), weights)

    def _save_checkpoint(self, trainer: Trainer) -> None:
        state = trainer.state() | {"seconds": np.array(self._clock.seconds()), "done": np.array(self._done, float)}
        state |= self._best.state() if self._best else {}
        write_bytes(self._folder.checkpoint, safetensors.numpy.save(state))

    def _check(self) -> None:
        if (now := self._clock.seconds()) - self._reported > _REPORT_SECONDS:
            self._reported = self._status.seconds = now
            # On Windows this fails while the dock reads the file. The next report makes up for it.
            with contextlib.suppress(RootsegError):
                self._folder.write_status(self._status)
        self._progress(min(1, max(self._done, now / self._budget)))
        if self._folder.stop_file.exists():
            raise StoppedError


def _described(name: str, kind: str | None, truth: Path | None) -> str:
    return f"{name}: {kind}" + (f" (sha256 {sha256(truth)})" if truth else "")


def _outcome(plan: TrainingPlan, before: float, best: _Best, verdict: Verdict, is_kept: bool) -> Outcome:
    validator = plan.validator
    _, threshold, after, _ = best
    if not is_kept:
        verdict = "same"
        score = f"Its F1 is {before:.3f} on held-out data" if validator.is_enough else "Little could be held out"
        sentences = [f"{_UNCHANGED}. {score}"]
    elif verdict != "unknown":
        sentences = [f"{_VERDICTS[verdict]}: F1 went from {before:.3f} to {after:.3f} on held-out data"]
    else:
        sentences = [f"{_VERDICTS[verdict]}. Look at its results, or annotate more. Little could be held out"]
    sentences[0] += f" ({validator.description})."
    if validator.is_enough and before > _AGREED:
        sentences.append("That is agreement with your labels, and no accuracy if they came from its own result.")
    if is_kept and not validator.sees_false:
        sentences.append("Nothing held out is marked as background, so false finds could not be counted.")
    scores = (round(before, 4), round(after, 4)) if validator.is_enough else (None, None)
    sentence = " ".join([*sentences, *plan.remarks])
    return Outcome(
        verdict=verdict,
        before=scores[0],
        after=scores[1],
        threshold=threshold,
        sentence=sentence,
        is_unchanged=not is_kept,
    )
