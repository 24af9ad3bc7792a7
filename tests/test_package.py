import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from npe2 import PluginManifest

from napari_rootseg.models import bundled_folder


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("napari_rootseg", {"torch", "napari", "numpy"}),
        ("napari_rootseg.cli", {"torch", "napari", "scipy"}),
        ("napari_rootseg.gui.dock", {"torch"}),
        ("napari_rootseg.gui.contributions", {"torch"}),
    ],
)
def test_heavy_libraries_load_only_when_needed(module, unwanted):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert module in loaded
    assert not unwanted & set(loaded)


def test_every_command_in_the_manifest_can_be_imported():
    manifest = PluginManifest.from_distribution("napari-rootseg")
    manifest.validate_imports()
    assert [sample.key for sample in manifest.contributions.sample_data] == ["roots", "nuclei"]


@pytest.mark.parametrize("job", ["roots", "nuclei"])
def test_bundled_models_are_small(job):
    assert 0 < sum(path.stat().st_size for path in bundled_folder(job).iterdir()) < 5e6


def test_the_python_examples_of_this_manual_and_of_earlier_ones_run(tmp_path, monkeypatch):
    project = Path(__file__).parents[1]
    shutil.copytree(project / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    names = {}
    pages = [(project / page).read_text("utf-8") for page in ("tests/released/version_1/manual.md", "docs/api.md")]
    for program in dict.fromkeys(re.findall("```python(.*?)```", "".join(pages), re.DOTALL)):
        exec(program, names)
    assert names["analysis"].result.correction_count == 4, "two corrections and two answers"
    assert names["populations"].threshold > 0
    assert names["card"].scores["f1"] > 0.85
    assert (tmp_path / "results/roots_6/roots.rsml").exists()


def test_every_benchmark_and_recipe_can_be_imported():
    folders = [Path(__file__).parents[1] / name for name in ("benchmarks", "recipes")]
    # The peers' script runs in an environment of its own.
    names = [path.stem for folder in folders for path in folder.glob("*.py") if path.stem != "peers"]
    program = f"import sys; sys.path += sys.argv[1:]; import {', '.join(names)}"
    done = subprocess.run([sys.executable, "-c", program, *folders], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
