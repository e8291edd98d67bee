"""What is built from this checkout holds all that the program needs, and nothing stray."""

import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def build(target, project, folder):
    command = [sys.executable, "-m", "hatchling", "build", "--target", target, "--directory", folder]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    [built] = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    """The source distribution, unpacked."""
    folder = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(build("sdist", ROOT, tmp_path_factory.mktemp("sdist"))) as archive:
        for member in archive:
            path = folder / member.name.partition("/")[2]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    return folder


def test_the_source_distribution_holds_nothing_stray(sdist):
    expected = ".gitignore LICENSE PKG-INFO README.md constraints.txt docs examples pyproject.toml src"
    assert sorted(path.name for path in sdist.iterdir()) == expected.split()


def test_the_wheel_holds_every_file_of_the_package(sdist, tmp_path):
    source = ROOT / "src"
    files = (path for path in source.glob("fairmark/**/*") if path.is_file() and "__pycache__" not in path.parts)
    expected = {path.relative_to(source).as_posix() for path in files if not path.name.startswith(".")}

    with zipfile.ZipFile(build("wheel", sdist, tmp_path)) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}

    assert packed == expected
    assert {Path(name).suffix for name in packed} >= {".css", ".html", ".js", ".json", ".sql", ".typed"}
