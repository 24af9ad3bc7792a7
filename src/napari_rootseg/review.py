"""Teaching by a few questions. Each answer is a correction, and a lesson for all other candidates."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import logit

from napari_rootseg.analysis import Analysis
from napari_rootseg.engine.classifier import SHARPNESS, Classifier, chance, covariances, fitted, variances_left
from napari_rootseg.engine.model import Model, load_model
from napari_rootseg.engine.pool import Point, Pool, Sight
from napari_rootseg.engine.result import Result
from napari_rootseg.engine.runner import Runner
from napari_rootseg.errors import RootsegError
from napari_rootseg.progress import Progress, nth, silent
from napari_rootseg.tasks import task_named

MOST_CANDIDATES = 300_000
_MOST_LESSONS, _TRUSTED_ANSWERS = 300, 10
_TAUGHT_BY = "answers_sha256"
_SHORTLIST, _WITNESSES = 200, 1500
_STEADY_ANSWERS, _STEADY = 8, 0.01

Question = tuple[Analysis, Point]


class Review:
    """Ask about the nuclei or branches of analyses that were run with one model. Their corrections are lessons too.

    Attributes
    ----------
    counts : list of int
        The nuclei or the roots of all analyses together, at the start and after each answer.
    """

    def __init__(
        self, analyses: Sequence[Analysis], *, device: str = "auto", progress: Progress = silent, start: bool = True
    ) -> None:
        """This runs the network once more. Without `start` it changes no analysis yet, so any thread may call it."""
        self.analyses = list(dict.fromkeys(analyses))
        self._parent = _model_of(self.analyses)
        self._parent_hash = self._parent.sha256
        self.task = task_named(self._parent.description.job)
        runner = Runner(self._parent, device)
        self._pools: list[Pool] = []
        for at, analysis in enumerate(self.analyses):
            self._pools.append(self.task.pool(analysis.result, runner, nth(progress, at, len(self.analyses))))
            if (count := sum(len(pool.points) for pool in self._pools)) > MOST_CANDIDATES:
                raise RootsegError(f"A review takes up to {MOST_CANDIDATES:,} candidates. Open fewer stacks.")
        features = np.vstack([pool.features for pool in self._pools if pool.features is not None] or [np.ones((1, 1))])
        self._classifier = Classifier.untaught(features)
        self._features = self._classifier.scaled(features[:count])
        self._starts = np.cumsum([0, *(len(pool.points) for pool in self._pools)])
        self._is_open = np.concatenate([pool.is_distinct for pool in self._pools])
        self._rows: dict[Question, int] = {}
        self._columns: dict[int, np.ndarray] = {}
        self._lessons: dict[int, bool] = {}
        self._answered: list[list[Analysis]] = []
        self._asked: int | None = None
        self._state: object = None
        self.counts: list[int] = []
        if start:
            self.refresh()

    def question(self) -> Question | None:
        """Return the candidate whose answer should teach the most, or None if all have been asked about."""
        self.refresh()
        if self._asked is None:
            self._asked = next(iter(self._most_telling(1)), None)
        return None if self._asked is None else self._place(self._asked)

    def gallery(self, count: int) -> list[tuple[Question, bool]]:
        """Return several unlike questions, each with whether that candidate counts now."""
        self.refresh()
        return [(self._place(row), bool(self._log_odds[row] >= 0)) for row in self._most_telling(count)]

    def answer(self, is_nucleus: bool) -> None:
        """Answer the last question, which may be about a root too. This is stored beside its image at once."""
        if self._asked is None:
            raise RootsegError("There is no question to answer. Call question() first.")
        self.answer_all([(self._place(self._asked), is_nucleus)])

    def answer_all(self, answers: Sequence[tuple[Question, bool]]) -> None:
        changed = []
        for analysis, pool in zip(self.analyses, self._pools, strict=True):
            own = [pool.correction(self._rows[asked], is_real) for asked, is_real in answers if asked[0] is analysis]
            if own:
                analysis.correct(lambda earlier, own=own: (*earlier, *own))  # type: ignore[misc]
                changed.append(analysis)
        self._answered.append(changed)
        self.refresh()
        self.counts.append(self._count())

    def sight(self, question: Question) -> Sight:
        analysis = question[0]
        return self._pools[self.analyses.index(analysis)].sight(analysis.result, self._rows[question])

    def skip(self) -> None:
        """Leave the last question open. It is not asked again."""
        if self._asked is not None:
            self._is_open[self._asked] = False
        self._asked = None

    def undo(self) -> None:
        """Take back the last answer, and what it taught."""
        if self._answered:
            for analysis in self._answered.pop():
                analysis.undo()
            self.counts.pop()
            self.refresh()

    @property
    def lesson_count(self) -> int:
        return len(self._lessons)

    @property
    def has_learnt(self) -> bool:
        """It takes a yes and a no, as deletions alone teach that nothing is right, and something new to the model."""
        is_known = self._parent.description.training_settings.get(_TAUGHT_BY) == self._fingerprint()
        return len(set(self._lessons.values())) > 1 and not is_known

    @property
    def is_settled(self) -> bool:
        """Whether the last answers have hardly moved the count, so that further ones are unlikely to."""
        last = self.counts[-_STEADY_ANSWERS - 1 :]
        return len(last) > _STEADY_ANSWERS and np.ptp(last) <= max(1, _STEADY * last[-1])

    def model(self) -> Model:
        """Return the parent, with the size, the threshold and what has been learnt."""
        results = [analysis.result for analysis in self.analyses]
        parent = self._parent
        facts = (
            parent.description.training_settings
            | self._pools[0].facts(results)
            | {"answers": self.lesson_count, _TAUGHT_BY: self._fingerprint()}
        )
        description = {
            "threshold": results[0].threshold,
            "parent": f"{parent.name} (sha256 {self._parent_hash})",
            "training_data": tuple(f"{each.source.name}: answers" for each in results),
            "training_settings": facts,
            "scores": {},
        }
        classifiers = (*parent.classifiers, self._classifier.arrays()) if self.has_learnt else parent.classifiers
        name = f"{parent.name}, with an unsaved review"
        return Model(parent.description.model_copy(update=description), parent.weights, name, classifiers)

    def save(self, folder: Path | str) -> Path:
        """Write a model folder, for `model=` and `--model`. It must be new."""
        self.refresh()
        if (folder := Path(folder)).exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise RootsegError(f"{folder}: exists. Choose another name.")
        model = replace(self.model(), name=str(folder.absolute()))
        model.save(folder)
        self._give(model, [analysis.result for analysis in self.analyses])
        return folder

    def refresh(self) -> None:
        """Learn from any corrections that were made or undone meanwhile."""
        for analysis, pool in zip(self.analyses, self._pools, strict=True):
            if not pool.is_of(analysis.result):
                raise RootsegError(f"{analysis.stack.source}: it was run or outlined again. Start a new review.")
        state = [(analysis.result.corrections, analysis.result.threshold) for analysis in self.analyses]
        if state != self._state:
            self._state = state
            self._learn()
        self.counts = self.counts or [self._count()]

    def _learn(self) -> None:
        priors = []
        lessons: dict[int, bool] = {}
        for analysis, pool, start in zip(self.analyses, self._pools, self._starts.tolist(), strict=False):
            priors.append(SHARPNESS * (pool.log_odds - logit(analysis.result.threshold)))
            lessons |= {start + row: is_real for row, is_real in pool.verdicts(analysis.result.corrections).items()}
        self._lessons = lessons
        self._asked = None
        rows = _evenly(np.array(list(lessons), int), _MOST_LESSONS)
        self._columns = {row: self._column(row) for row in rows.tolist()}
        covariance = np.reshape(list(self._columns.values()), (len(rows), len(self._features))).T
        prior = np.concatenate(priors)
        weights, inverse = fitted(covariance[rows], prior[rows], np.array([lessons[row] for row in rows], bool))
        self._log_odds = prior + covariance @ weights.astype(np.float32)
        self._variances = variances_left(covariance, inverse)
        # The first few answers, one of which may be a slip, must not overturn a whole result.
        weights = (weights * self.has_learnt * min(1, len(rows) / _TRUSTED_ANSWERS)).astype(np.float32)
        had_learnt = self._classifier.weights.any()
        self._classifier = replace(self._classifier, examples=self._features[rows], weights=weights)
        if self.has_learnt or had_learnt:
            parts = np.split(covariance @ weights / SHARPNESS, self._starts[1:-1])
            rescored = zip(self._pools, self.analyses, parts, strict=True)
            self._give(self.model(), [pool.rescored(analysis.result, part) for pool, analysis, part in rescored])

    def _give(self, model: Model, results: Sequence[Result]) -> None:
        content = model.sha256
        for analysis, result in zip(self.analyses, results, strict=True):
            run = replace(result.run, model_name=model.name, model_sha256=content, model=model)
            analysis.adopt(replace(result, run=run))

    def _fingerprint(self) -> str:
        told = sorted(repr(each) for analysis in self.analyses for each in analysis.result.corrections)
        return hashlib.sha256("".join(told).encode()).hexdigest()[:16]

    def _column(self, row: int) -> np.ndarray:
        known = self._columns.get(row)
        return covariances(self._features, self._features[[row]])[:, 0] if known is None else known

    def _most_telling(self, count: int) -> list[int]:
        """Of the most doubtful, those that are like most other doubtful ones, and unlike each other."""
        is_open = self._is_open.copy()
        is_open[list(self._lessons)] = False
        rows = np.flatnonzero(is_open)
        doubts = chance(-np.abs(self._log_odds[rows]), self._variances[rows]) * np.sqrt(self._variances[rows])
        best = np.argsort(-doubts, kind="stable")[:_SHORTLIST]
        witnesses = _evenly(np.arange(len(rows)), _WITNESSES)
        likeness = covariances(self._features[rows[best]], self._features[rows[witnesses]])
        left = doubts[witnesses] + 1e-9
        chosen: list[int] = []
        for _ in range(min(count, len(best))):
            gains = doubts[best] * np.sqrt(likeness**2 @ left)
            gains[chosen] = -1
            chosen.append(int(gains.argmax()))
            left = left * (1 - likeness[chosen[-1]] / (likeness.max() or 1))
        return rows[best[chosen]].tolist()

    def _place(self, row: int) -> Question:
        at = int(np.searchsorted(self._starts, row, "right")) - 1
        t, *coords = self._pools[at].points[row - self._starts[at]].tolist()
        question = self.analyses[at], (int(t), *coords)
        self._rows[question] = row - self._starts[at]
        return question

    def _count(self) -> int:
        return sum(pool.count(analysis.result) for pool, analysis in zip(self._pools, self.analyses, strict=True))


def _evenly(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def _model_of(analyses: Sequence[Analysis]) -> Model:
    if not analyses or not all(each.result and each.task and each.task.noun for each in analyses):
        raise RootsegError(
            "A review needs nuclei or roots that have been found. Find them in each of its images first."
        )
    first = analyses[0].result
    run = first.run
    if not run.model_sha256 or any(analysis.result.run.model_sha256 != run.model_sha256 for analysis in analyses):
        raise RootsegError(f"A review needs {first.task} that one network has found. Find them again, with one model.")
    if any(analysis.result.run.saved_threshold for analysis in analyses):
        raise RootsegError(f"A saved result has no doubtful candidates. Find its {first.task} again.")
    model = run.model or load_model(first.task, run.model_name)
    if model.sha256 != run.model_sha256:
        raise RootsegError(f"{run.model_name}: this is no longer the model that found these. Find them again.")
    return model
