"""What pip would install, away from the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def build(kind, source, target):
    script = f"from setuptools import build_meta; build_meta.build_{kind}({str(target)!r})"
    quick = {**os.environ, "CFLAGS": "-O0"}
    subprocess.run(
        [sys.executable, "-c", script], cwd=source, check=True, capture_output=True, env=quick
    )
    (built,) = target.iterdir()
    return built


def test_a_wheel_made_from_the_sdist_has_every_file_and_the_compiled_core(tmp_path):
    copy = tmp_path / "copy"
    for folder in ("estimator", "grammars", "machines"):
        ignore = shutil.ignore_patterns("__pycache__", "*.so")
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=ignore)
    for file in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / file, copy)
    files = [*(copy / "estimator").rglob("*"), *copy.glob("grammars/*"), *copy.glob("machines/*")]
    wanted = {
        "estimator/" + str(file.relative_to(copy)).removeprefix("estimator/")
        for file in files
        if file.is_file()
    }
    with tarfile.open(build("sdist", copy, tmp_path / "sdist")) as sdist:
        sdist.extractall(tmp_path / "unpacked", filter="data")
    (unpacked,) = (tmp_path / "unpacked").iterdir()
    with zipfile.ZipFile(build("wheel", unpacked, tmp_path / "wheel")) as wheel:
        assert wanted - set(wheel.namelist()) == set()
        assert any(
            name.startswith("estimator/network/core/_compiled.") for name in wheel.namelist()
        )
