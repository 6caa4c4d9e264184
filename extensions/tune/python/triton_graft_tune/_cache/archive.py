"""Writes a cache into one file, and reads that into another cache. docs/cache-format.md has the
format."""

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from triton_graft import GraftError

from .entries import GROUP, KEY, Entry, entries, temporary_folder

FORMAT, VERSION = "graft-cache", 1
_MANIFEST = "manifest.json"
_LARGEST_MANIFEST, _LARGEST_FILE = 256 << 20, 1 << 30


def _listed(group: bytes) -> list[str]:
    return list(json.loads(group)["child_paths"])


def _contents(entry: Entry) -> dict[str, bytes]:
    """Nothing if a kernel's files are not all there. A list of them loses its paths."""
    with contextlib.suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        files = {name: (entry.folder / name).read_bytes() for name in sorted(entry.files)}
        for name in [name for name in files if name.startswith(GROUP)]:
            listed = _listed(files[name])
            if not all(files[each] for each in listed):
                return {}
            files[name] = json.dumps({"child_paths": dict(zip(listed, listed))}).encode()
        # A compilation that failed or was killed has left IR, and no list.
        is_unfinished = any(name.endswith((".source", ".ttir")) for name in files)
        return files if entry.kernels or not is_unfinished else {}
    return {}


def _may_replace(file: Path) -> bool:
    with contextlib.suppress(GraftError), _reading(file), zipfile.ZipFile(file) as archive:
        return bool(_header(archive).get("format") == FORMAT)
    return file.is_file() and not file.stat().st_size


def export(cache: Path, file: Path) -> list[Entry]:
    """Returns the entries that it has written. An earlier file stays until the new one is whole."""
    if not file.absolute().parent.is_dir():
        raise FileNotFoundError(0, "No such file or directory", file.parent)
    if file.exists() and not _may_replace(file):
        raise GraftError(f"{file} exists and is no exported cache; choose another name")
    written, manifest = [], {}
    file = file.resolve()
    partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        with zipfile.ZipFile(partial, "w") as archive:

            def add(name: str, content: bytes) -> None:
                # With no date, the same cache gives the same file, and so the same image layer.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

            for entry in entries(cache):
                if files := _contents(entry):
                    written.append(entry)
                    digests = {name: hashlib.sha256(it).hexdigest() for name, it in files.items()}
                    manifest[entry.folder.name] = digests
                    for name, content in files.items():
                        add(f"{entry.folder.name}/{name}", content)
            header = {"format": FORMAT, "version": VERSION, "entries": manifest}
            add(_MANIFEST, json.dumps(header, indent=1).encode())
        if not written:
            raise GraftError(f"{cache} holds nothing to export")
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
    return written


@contextlib.contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise GraftError(f"{file} is damaged, or is no exported cache: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, OSError) as error:
        raise GraftError(f"{file} is damaged: {type(error).__name__}: {error}") from None


def _read(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    if archive.getinfo(name).file_size > most:
        raise ValueError(f"{name} is larger than the limit of {most >> 20} MiB")
    return archive.read(name)


def _header(archive: zipfile.ZipFile) -> Any:
    has_one = _MANIFEST in archive.namelist()
    return json.loads(_read(archive, _MANIFEST, _LARGEST_MANIFEST)) if has_one else {}


def _manifest(archive: zipfile.ZipFile, file: Path) -> dict[str, dict[str, str]]:
    header = _header(archive)
    if header.get("format") != FORMAT:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        if len(names) == 1 and names[0].endswith(".zip"):
            raise GraftError(f"{file} is no exported cache, but holds {names[0]}; unpack it first")
        if inner := next((it for it in names if it.endswith(f"/{_MANIFEST}")), None):
            raise GraftError(f"{file} has {inner}, where an exported cache has it in no folder")
        raise GraftError(f"{file} is no exported cache; `graft cache export` makes one")
    if header["version"] != VERSION:
        raise GraftError(
            f"{file} has version {header['version']!r} of the format, and this Graft reads "
            f"version {VERSION}; upgrade Graft"
        )
    for key, files in header["entries"].items():
        if not KEY.fullmatch(key):
            raise ValueError(f"{key} is no name of a file's folder in a cache")
        for name in files.keys():  # noqa: SIM118
            if name in ("", ".", "..") or "/" in name or "\0" in name:
                raise ValueError(f"{name} is no name of a file in a cache")
    return dict(header["entries"])


def _unpack(file: Path, archive: zipfile.ZipFile, cache: Path, staging: Path) -> None:
    with _reading(file):
        manifest = _manifest(archive, file)
    if (size := sum(each.file_size for each in archive.infolist())) > shutil.disk_usage(cache).free:
        raise GraftError(f"{file} holds {size:,} bytes, and {cache} has no room for them")
    for key, digests in manifest.items():
        (staging / key).mkdir()
        for name, digest in digests.items():
            with _reading(file):
                content = _read(archive, f"{key}/{name}", _LARGEST_FILE)
                if hashlib.sha256(content).hexdigest() != digest:
                    raise ValueError(f"{key}/{name} does not match its digest")
                if name.startswith(GROUP):
                    if missing := set(_listed(content)) - set(digests):
                        raise ValueError(f"{key} lacks {min(missing)}")
                    # Whole paths, which stock Triton needs.
                    paths = {each: str(cache / key / each) for each in _listed(content)}
                    content = json.dumps({"child_paths": paths}).encode()
            (staging / key / name).write_bytes(content)


def _is_whole(kernel: str, present: Path) -> bool:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        paths = json.loads((present / f"{GROUP}{kernel}").read_bytes())["child_paths"]
        return all(
            os.path.getsize(path) and Path(path).parent == present for path in paths.values()
        )
    return False


def _merge(entry: Entry, present: Path) -> bool:
    """Whether it adds anything. What the cache has stays, so that running programs agree."""
    present.mkdir(exist_ok=True)
    is_mended = not all(_is_whole(kernel, present) for kernel in entry.kernels)
    wanted = [name for name in entry.files if is_mended or not (present / name).exists()]
    # A program takes a kernel to be there once it finds the list.
    for name in sorted(wanted, key=lambda name: name.startswith(GROUP)):
        (entry.folder / name).replace(present / name)
    return bool(wanted)


def import_into(cache: Path, file: Path) -> tuple[list[Entry], int]:
    """Checks all of the file before it adds anything. Returns its entries, and how many are new."""
    cache = cache.absolute()
    with contextlib.ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(file.open("rb"))
        if not stream.seekable():  # A ZIP file is read from its end.
            pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        with _reading(file):
            archive = stack.enter_context(zipfile.ZipFile(stream))
        (staging := temporary_folder(cache)).mkdir(parents=True)
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        _unpack(file, archive, cache, staging)
        found = list(entries(staging))
        count = sum(_merge(entry, cache / entry.folder.name) for entry in found)
    return [Entry(cache / it.folder.name, it.files, it.used) for it in found], count
