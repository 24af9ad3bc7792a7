"""Running a job in this process, from its start or from its last checkpoint."""

import contextlib
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from napari_rootseg.engine.building import build_network, lean_architecture, new_network
from napari_rootseg.engine.engine import Engine
from napari_rootseg.engine.model import Model, load_model
from napari_rootseg.errors import RootsegError
from napari_rootseg.fine_tuning.clock import Clock
from napari_rootseg.fine_tuning.folder import JobFolder, Outcome, Status
from napari_rootseg.io.files import csv_text, sha256, write_bytes, write_text
from napari_rootseg.progress import Progress
from napari_rootseg.training.loop import Trainer
from napari_rootseg.training.options import Start
from napari_rootseg.training.plan import TrainingPlan, score_at

_RATES = {Start.MODEL: 1e-3, Start.SCRATCH: 3e-3, Start.PAPER: 1e-3}
_REPORT_SECONDS, _CHECKPOINT_SECONDS, _CLOSING_SECONDS = 1, 15, 2
_MOST_VALIDATIONS, _VALIDATION_FRACTION = 12, 0.06
_MOST_LOSSES = 500
_VERDICTS = {
    "better": "The new model is better",
    "same": "The new model is about as good as the old",
    "worse": "The new model is worse, so keep the old one",
    "unknown": "There was too little data to tell whether the new model is better",
}
_EARLIER = "the bundled model of an earlier release"


class StoppedError(Exception):
    """The user has asked the job to stop."""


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

    def finish(self) -> Outcome:
        settings = self._settings
        options = self._options
        self._parent = parent = self._starting_model()
        engine = Engine(parent, settings.device)
        self._device = str(engine.device.target)
        self._plan = plan = settings.fine_tuning.plan(settings.data, options, engine, self._check)
        data = tuple(_described(source.image.name, source.kind, source.truth) for source in settings.data)
        before = score_at(self._validate(engine), parent.description.threshold)
        self._status.scores = self._status.scores or [(0, 0, before)]
        is_new = options.start is not Start.MODEL
        origin = f"{parent.name} (sha256 {parent.sha256})"
        network = new_network(plan.architecture, options.seed) if is_new else build_network(parent, plan.architecture)
        rate = options.learning_rate or _RATES[options.start]
        training = replace(plan.settings, learning_rate=rate, seed=options.seed)
        trainer = Trainer(network.to(self._device), plan.examples, plan.loss, training, norm_fraction=0.7 * is_new)
        if self._state:
            trainer.restore(self._state)
        try:
            self._train(trainer)
        except (StoppedError, KeyboardInterrupt):
            self._save_checkpoint(trainer)
            raise
        threshold, after = self._judge(trainer)
        outcome = _outcome(plan, before, after, threshold)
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
        self._model(trainer, **description).save(self._folder.path)
        self._status.seconds = self._clock.seconds()
        return outcome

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
            end = self._budget - _CLOSING_SECONDS - 1.3 * self._validation_seconds - (now - stepped)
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

    def _judge(self, trainer: Trainer) -> tuple[float, float]:
        """Return the threshold for the network as it is now, and its score there."""
        scores = self._validate(Engine(self._model(trainer), self._device))
        threshold = self._plan.validator.threshold(scores, self._parent.description.threshold)
        score = score_at(scores, threshold)
        self._status.scores.append((round(self._clock.seconds(), 1), trainer.step_count, round(score, 4)))
        return threshold, score

    def _validate(self, engine: Engine) -> np.ndarray:
        start = self._clock.seconds()
        scores = self._plan.validator.score(engine)
        self._validation_seconds = self._clock.seconds() - start
        return scores

    def _model(self, trainer: Trainer, **description: object) -> Model:
        fields = {"network": self._plan.architecture, "extra_inputs": self._plan.extra_inputs, **description}
        return Model(self._parent.description.model_copy(update=fields), trainer.network.weights())

    def _save_checkpoint(self, trainer: Trainer) -> None:
        state = trainer.state() | {"seconds": np.array(self._clock.seconds()), "done": np.array(self._done, float)}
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


def _outcome(plan: TrainingPlan, before: float, after: float, threshold: float) -> Outcome:
    validator = plan.validator
    verdict = validator.verdict(before, after)
    if validator.is_enough:
        sentences = [f"{_VERDICTS[verdict]}: F1 went from {before:.3f} to {after:.3f} on held-out data"]
    else:
        sentences = [f"{_VERDICTS[verdict]}. Look at its results, or annotate more. Little could be held out"]
    sentences[0] += f" ({validator.description})."
    if not validator.sees_false:
        sentences.append("Nothing held out is marked as background, so false finds could not be counted.")
    scores = (round(before, 4), round(after, 4)) if validator.is_enough else (None, None)
    sentence = " ".join([*sentences, *plan.remarks])
    return Outcome(verdict=verdict, before=scores[0], after=scores[1], threshold=threshold, sentence=sentence)
