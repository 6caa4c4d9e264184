"""The trace folder. Files are named by content and appear whole, so traces merge by copying."""

import hashlib
import io
import json
import os
import re
import stat
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]

FORMAT, VERSION = "graft-trace", 1
_SUFFIXES = {"sources": ".py", "buffers": ".npy"}
#: What each kind of record must hold.
_FIELDS: dict[str, dict[str, type]] = {
    "kernels": {
        "name": str,
        "function": str,
        "source": str,
        "signature": dict,
        "constants": list,
        "attributes": list,
        "options": dict,
        "target": dict,
        "lines": list,
        "file": str,
        "line": int,
        "gluon": bool,
        "extensions": list,
    },
    "launches": {"kernel": str, "grid": list, "arguments": dict, "buffers": list},
    "omitted": {"kernel": str, "reason": str},
}
KINDS = ("sources", "buffers", *_FIELDS)
#: A trace holds its owner's source and data.
_FILE_MODE, _FOLDER_MODE = 0o600, 0o700


class TraceError(Exception):
    """The trace is missing, damaged or too new."""


def digest(data: Any) -> str:
    if isinstance(data, (dict, list, tuple)):
        data = json.dumps(data, sort_keys=True)
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()[:24]


def _set_mode(path: Path, mode: int) -> None:
    if stat.S_IMODE(path.stat().st_mode) != mode:
        try:
            path.chmod(mode)
        except OSError as error:
            reason = f"cannot make {path} readable by its owner only: {error.strerror}"
            raise OSError(error.errno, reason) from None


def write_whole(path: Path, *parts: Any) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.touch(_FILE_MODE)
        _set_mode(partial, _FILE_MODE)
        with partial.open("wb") as file:
            file.writelines(parts)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


class Trace:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).resolve()
        header = self.folder / "trace.json"
        if not header.is_file():
            raise TraceError(f"{folder} is not a trace: it has no trace.json")
        content = self._parse(header)
        version = content.get("version")
        if content.get("format") != FORMAT or not isinstance(version, int):
            raise TraceError(f"{header} is damaged: it names no trace format and version")
        if version > VERSION:
            raise TraceError(
                f"{folder} has trace format version {version}, newer than the {VERSION} that "
                "this Graft reads; upgrade triton-graft-tools"
            )

    @classmethod
    def create(cls, folder: str | os.PathLike[str]) -> "Trace":
        """Opens a trace to add to, making it if need be, and shuts out all but its owner."""
        path = Path(folder)
        path.mkdir(_FOLDER_MODE, parents=True, exist_ok=True)
        if path.stat().st_mode & stat.S_ISVTX:
            raise TraceError(f"{folder} is shared between users; name a new folder inside it")
        if not (path / "trace.json").exists():
            if any(each.name != "trace.json" for each in path.glob("[!.]*")):
                raise TraceError(f"{folder} is neither empty nor a trace")
            _set_mode(path, _FOLDER_MODE)
            header = {"format": FORMAT, "version": VERSION}
            write_whole(path / "trace.json", json.dumps(header).encode())
        trace = cls(path)
        _set_mode(path, _FOLDER_MODE)
        files = [path / "trace.json"]
        for kind in KINDS:
            (path / kind).mkdir(_FOLDER_MODE, exist_ok=True)
            _set_mode(path / kind, _FOLDER_MODE)
            files += (path / kind).glob("[!.]*")
        for file in files:
            if file.is_file() and not file.is_symlink():
                _set_mode(file, _FILE_MODE)
        return trace

    @staticmethod
    def _parse(path: Path) -> Record:
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
            raise TraceError(f"{path} is damaged or missing: {error}") from None
        if not isinstance(content, dict):
            raise TraceError(f"{path} is damaged: it holds no JSON object")
        return content

    def path(self, kind: str, name: str) -> Path:
        if not re.fullmatch("[0-9a-f]+", str(name)):
            raise TraceError(f"{self.folder} is damaged: {name!r} is not the name of a record")
        return self.folder / kind / (name + _SUFFIXES.get(kind, ".json"))

    def names(self, kind: str) -> list[str]:
        pattern = "[!.]*" + _SUFFIXES.get(kind, ".json")
        return sorted(path.stem for path in (self.folder / kind).glob(pattern))

    def size(self) -> int:
        return sum(self.path(k, name).stat().st_size for k in KINDS for name in self.names(k))

    def read(self, kind: str, name: str) -> Record:
        path = self.path(kind, name)
        record = self._parse(path)
        for field, wanted in _FIELDS[kind].items():
            if not isinstance(record.get(field), wanted):
                raise TraceError(f"{path} is damaged: it lacks a valid {field!r}")
        return {**record, "id": name}

    def records(self, kind: str) -> Iterator[Record]:
        return (self.read(kind, name) for name in self.names(kind))

    def source(self, name: str) -> str:
        path = self.path("sources", name)
        try:
            content = path.read_bytes()
        except OSError as error:
            raise TraceError(f"{path} is damaged or missing: {error}") from None
        if digest(content) != name:
            raise TraceError(f"{path} is damaged: its checksum is wrong")
        return content.decode()

    def buffer(self, name: str) -> Any:
        import numpy as np

        path = self.path("buffers", name)
        try:
            data = np.load(path, allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise TraceError(f"{path} is damaged or missing: {error}") from None
        if data.dtype != np.uint8 or data.ndim != 1 or digest(data) != name:
            raise TraceError(f"{path} is damaged: its checksum is wrong")
        return data


def array_header(data: Any) -> bytes:
    """What precedes the bytes of `data` in a .npy file."""
    from numpy.lib import format as npy

    header = io.BytesIO()
    npy.write_array_header_1_0(header, npy.header_data_from_array_1_0(data))
    return header.getvalue()
