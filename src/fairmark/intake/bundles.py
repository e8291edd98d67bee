"""Folders and zip archives, as the files that they hold."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePath, PurePosixPath
from tempfile import mkdtemp

from fairmark.errors import InputError, shown
from fairmark.intake.packing import Unpacker, zipfile, zstd
from fairmark.intake.sources import Source, stage
from fairmark.intake.tools import inspect_ai

_DATA_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xml", ".xlsx", ".eval", ".pb", ".gz", ".zst"}
_MOST_FILES = 20_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, zstd.ZstdError, EOFError, OSError, RuntimeError, ValueError)


def sources_at(given: str | Path, scratch: Path) -> list[Source]:
    """Those of a folder or an archive say which one they are `within`."""
    folder = Path(given)
    if str(given) == "-" or not folder.is_dir():
        return _opened(stage(given, _new_folder(scratch)), scratch)
    paths = sorted(path for path in folder.rglob("*") if _is_data(path.relative_to(folder)) and path.is_file())
    _check_count(len(paths), str(given))
    staged = (replace(stage(path, _new_folder(scratch)), within=folder.absolute()) for path in paths)
    return [source for each in staged for source in _opened(each, scratch)]


def _new_folder(scratch: Path) -> Path:
    return Path(mkdtemp(dir=scratch))


def _is_data(path: PurePath) -> bool:
    is_hidden = any(part.startswith((".", "__MACOSX", "node_modules")) for part in path.parts[:-1])
    return path.suffix.lower() in _DATA_SUFFIXES and not is_hidden and not path.name.startswith(("._", "~$"))


def _check_count(files: int, place: str) -> None:
    if not 0 < files <= _MOST_FILES:
        cause = f"holds more than the limit of {_MOST_FILES:,} files" if files else "holds no file of outcomes"
        raise InputError(cause, "Give CSV, JSON, XML, .xlsx or .eval files.", place=place)


def _opened(source: Source, scratch: Path, unpacker: Unpacker | None = None) -> list[Source]:
    """`unpacker` is that of an enclosing archive, so that one limit holds for all that it gives."""
    if not source.head.startswith(b"PK\x03\x04"):
        return [source]
    is_inner, unpacker = unpacker is not None, unpacker or Unpacker(source.path.stat().st_size, source.name)
    try:
        with zipfile.ZipFile(source.path) as archive:
            names = list(dict.fromkeys(archive.namelist()))
            if "[Content_Types].xml" in names or "xl/workbook.xml" in names:
                return [source]
            if parts := inspect_ai.as_json(names):
                log = _new_folder(scratch) / "log"
                unpacker.write(log, (part if isinstance(part, bytes) else archive.open(part) for part in parts))
                return [replace(source, path=log, head=b"{", packing=".eval")]
            if is_inner:
                raise InputError("is an archive inside an archive", "Unpack it first.", place=source.name)
            return list(_members(source, archive, sorted(names), scratch, unpacker))
    except InputError:
        raise
    except _DAMAGE as error:
        cause = f"the file is not a readable .xlsx workbook or zip archive ({shown(str(error))})"
        raise InputError(cause, "Copy it again, or unpack it first.", place=source.name) from None


def _members(
    source: Source, archive: zipfile.ZipFile, names: list[str], scratch: Path, unpacker: Unpacker
) -> Iterator[Source]:
    names = [name for name in names if _is_data(PurePosixPath(name)) and not name.endswith("/")]
    _check_count(len(names), source.name)
    for name in names:
        folder = _new_folder(scratch)
        unpacker.write(folder / "member", [archive.open(name)])  # never under its own name, which may lead anywhere
        member = stage(folder / "member", folder, name=f"{source.name}/{name}", unpacker=unpacker)
        origin = source.origin or Path("archive")
        yield from _opened(replace(member, origin=origin.with_suffix("") / name, within=origin), scratch, unpacker)
