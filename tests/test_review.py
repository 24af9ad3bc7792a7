import numpy as np
import pytest
from drawn import MRI, markers_and_debris
from scipy.spatial import KDTree
from typer.testing import CliRunner

from napari_rootseg import Audit, Review, RootsegError, detect_nuclei, open_analysis, segment_roots, simulate_roots
from napari_rootseg.cli import app
from napari_rootseg.engine.library import named_models
from napari_rootseg.engine.model import load_model
from napari_rootseg.io.writing import write_tiff
from napari_rootseg.roots.branches import Lesson
from napari_rootseg.roots.tree.tracing import Tracing


def errors(result, centres):
    found = result.points[:, 1:]
    return sum((KDTree(one).query(other)[0] > 3).sum() for one, other in ((centres, found), (found, centres)))


@pytest.fixture
def analysis(tmp_path):
    write_tiff(tmp_path / "a.tif", markers_and_debris(0)[0])
    analysis = open_analysis(tmp_path / "a.tif")
    analysis.run("nuclei", diameter=8)
    return analysis


def answer_truly(review, count):
    for _ in range(count):
        review.answer(KDTree(markers_and_debris(0)[1]).query(review.question()[1][1:])[0] < 3)


def test_a_few_answers_mend_a_stack_that_was_never_asked_about(analysis, tmp_path):
    other, centres = markers_and_debris(1)
    assert errors(detect_nuclei(other, diameter=8), centres) >= 10
    review = Review([analysis])
    answer_truly(review, 10)
    assert errors(analysis.result, markers_and_debris(0)[1]) == 0
    assert len(open_analysis(tmp_path / "a.tif").run("nuclei", diameter=8).corrections) == 10
    model = review.save(tmp_path / "model")
    taught = detect_nuclei(other, model=model)
    assert (errors(taught, centres), taught.diameter) == (0, 8)
    np.testing.assert_allclose(
        detect_nuclei(analysis.result.source, model=model).points, analysis.result.uncorrected.points, atol=1e-3
    )
    with pytest.raises(RootsegError, match="exists"):
        review.save(model)


def test_a_correction_changes_one_nucleus_until_a_review_starts(analysis):
    count = analysis.result.counts[0]
    centres = markers_and_debris(0)[1]
    points = analysis.result.points
    analysis.remove_nucleus(*points[KDTree(centres).query(points[:, 1:])[0] > 3][:3])
    assert analysis.result.counts == [count - 3]
    review = Review([analysis])
    assert (review.lesson_count, review.counts) == (3, [count - 3]), "deletions alone must not remove all"
    analysis.add_nucleus((0, *centres[0]))
    answer_truly(review, 6)
    assert errors(analysis.result, centres) == 0


def test_undo_takes_back_what_an_answer_taught_and_a_skip_is_not_asked_again(analysis):
    before = analysis.result.points
    review = Review([analysis])
    first = review.question()
    for is_nucleus in (False, True):
        review.question()
        review.answer(is_nucleus)
    review.undo()
    review.undo()
    np.testing.assert_allclose(analysis.result.points, before)
    assert (review.question(), analysis.corrections) == (first, ())
    review.skip()
    assert review.question() != first
    assert not review.is_settled
    answer_truly(review, 16)
    assert review.is_settled
    analysis.run("nuclei", diameter=8)
    with pytest.raises(RootsegError, match="Start a new review"):
        review.question()


def test_a_model_goes_to_a_colleague_as_one_file(analysis, tmp_path):
    review = Review([analysis])
    answer_truly(review, 6)
    folder = review.save(tmp_path / "model")
    file = tmp_path / "lab.rootseg"
    for flags in (("--export", folder, "-o", file), ("--add", file), ()):
        said = CliRunner().invoke(app, ["models", "nuclei", *map(str, flags)])
        assert said.exit_code == 0
    assert "lab\nTaught on: a: answers\nParent: bundled\nAnswers: 6\nDiameter: 8.0 um" in said.stdout
    assert load_model("nuclei", "lab").sha256 == load_model("nuclei", folder).sha256 != load_model("nuclei").sha256
    assert named_models("roots") == []
    assert load_model("nuclei", "bundled").sha256 == load_model("nuclei").sha256
    file.write_bytes(file.read_bytes()[:999])
    with pytest.raises(RootsegError, match="not a readable model"):
        load_model("nuclei", file)


def test_a_branch_is_no_surer_than_its_way_to_the_shoot():
    points = np.c_[np.arange(5.0), np.zeros((5, 2))]
    flags = np.ones(5, bool)
    tracing = Tracing(points, np.ones(5), np.arange(5) - 1, flags, ~flags, np.zeros(5, int), confidence=np.full(5, 0.5))
    shifts = np.log([9, 3, 9, 1 / 4, 1])
    assert Lesson(points, shifts).applied(tracing).confidence.tolist() == [0.9, 0.75, 0.75, 0.2, 0.2]


def test_answers_about_branches_are_corrections_and_travel_in_the_model(tmp_path):
    scan = simulate_roots(3, shape=(31, 70, 65), contrast=8, plant="between").scan
    write_tiff(tmp_path / "pot.tif", scan)
    analysis = open_analysis(tmp_path / "pot.tif")
    length = analysis.run("roots").tree.attached().lengths.sum()
    review = Review([analysis])
    for is_root in (False, False, True, False):
        point = np.multiply(review.question()[1][1:], MRI)
        review.answer(is_root)
        assert (KDTree(analysis.result.tree.points).query(point)[0] < 0.7) == is_root
    assert (review.lesson_count, len(analysis.corrections)) == (4, 4)
    taught = segment_roots(scan, model=review.save(tmp_path / "model"))
    np.testing.assert_array_equal(taught.mask, analysis.result.uncorrected.mask)
    assert taught.tree.attached().lengths.sum() != pytest.approx(length)


def test_an_audit_finds_the_false_and_the_missed(analysis):
    centres = markers_and_debris(0)[1]
    analysis.remove_nucleus(*np.insert(centres[:4], 0, 0, 1))
    found = analysis.result.counts[0]
    audit = Audit(analysis.result, seed=0)
    assert audit.scores() is None
    for _ in range(150):
        point, size = audit.question()
        offsets = np.abs(centres - point[1:])
        audit.answer((offsets[:4] < np.divide(size, 2)).all(1).sum() if size else (offsets < 3).all(1).any())
    scores = audit.scores()
    assert scores.precision == pytest.approx([(len(centres) - 4) / found] * 3), "each has been checked"
    assert scores.count.low < len(centres) < scores.count.high < 1.3 * len(centres)
    assert analysis.result.counts == [found]


def test_a_saved_review_repeats_each_count_and_is_not_learnt_twice(analysis, tmp_path):
    write_tiff(tmp_path / "b.tif", markers_and_debris(0)[0])
    other = open_analysis(tmp_path / "b.tif")
    other.run("nuclei", diameter=9)
    review = Review([analysis, other])
    answer_truly(review, 10)
    assert "diameter" not in load_model("nuclei", review.save(tmp_path / "model")).description.training_settings
    scores = analysis.result.scores
    assert not Review([other, analysis]).has_learnt
    np.testing.assert_array_equal(analysis.result.scores, scores)


def test_a_few_slips_do_not_empty_a_result(tissue, tmp_path):
    write_tiff(tmp_path / "a.tif", tissue.stack)
    analysis = open_analysis(tmp_path / "a.tif")
    analysis.run("nuclei", diameter=tissue.diameter)
    review = Review([analysis])
    for is_nucleus in (False, False, False, True):
        review.question()
        review.answer(is_nucleus)
    assert review.counts[-1] > 0.6 * review.counts[0]
