"""How --fix writes a file, and the patch that --diff prints instead."""

import errno
import os
import resource
import subprocess

import pytest

from triton_graft_compat._scan import files
from triton_graft_compat._scan.command import main

HEAD = b"import triton\nimport triton.language as tl\n"
GROWS = HEAD + b"N = 4\n@triton.jit\ndef k(X):\n    tl.store(X, N)\n"
SHRINKS = HEAD + b"triton.Config({}, num_consumer_groups=2)\n"


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "kernel.py"
    path.write_bytes(GROWS)
    return path


def test_the_file_stays_the_same_file(path, tmp_path):
    os.link(path, tmp_path / "hard.txt")
    (tmp_path / "soft.py").symlink_to(path.name)
    os.setxattr(path, "user.origin", b"mine")
    if os.getuid() == 0:
        os.chown(path, 65534, 65533)
    path.chmod(0o2750)
    before = path.stat()
    assert main([str(tmp_path / "soft.py"), str(tmp_path), "--fix"]) == 0
    assert path.stat()[:6] == before[:6]  # Mode, inode, device, links, owner and group.
    assert os.getxattr(path, "user.origin") == b"mine"
    assert (tmp_path / "soft.py").is_symlink()
    assert b"_tl_N" in (tmp_path / "hard.txt").read_bytes()
    assert len(os.listdir(tmp_path)) == 3


def test_a_read_only_file_is_left_alone(path, capsys):
    path.chmod(0o444)
    assert main([str(path), "--fix"]) == 1
    assert "cannot fix: the file is read-only" in capsys.readouterr().out
    assert path.read_bytes() == GROWS


@pytest.mark.parametrize("room", [0, len(GROWS) - 1, len(GROWS) + 3])
def test_no_room_loses_nothing(path, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            files.rewrite(path, GROWS, b"# A longer text.\n" + GROWS)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == GROWS and os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("new", [b"# A longer text.\n" + GROWS, HEAD], ids=len)
@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")], ids=repr)
def test_a_write_that_stops_anywhere_is_undone(path, monkeypatch, new, error):
    pwrite = os.pwrite

    def faltering(descriptor, data, position):
        nonlocal countdown
        countdown -= 1
        if countdown == 0:
            # A process that was killed here would leave the old text in one file or the other.
            assert GROWS in [it.read_bytes() for it in path.parent.iterdir()]
            raise error
        return pwrite(descriptor, data[:16], position)

    monkeypatch.setattr(os, "pwrite", faltering)
    for writes in range(1, 100):
        countdown = writes
        try:
            files.rewrite(path, GROWS, new)
            break
        except type(error):
            assert path.read_bytes() == GROWS and os.listdir(path.parent) == [path.name]
    assert writes > 10 and path.read_bytes() == new


def test_an_edit_made_meanwhile_is_kept(path):
    with pytest.raises(ValueError, match="changed while"):
        files.rewrite(path, HEAD, SHRINKS)
    assert path.read_bytes() == GROWS


FORMS = {
    "plain.py": GROWS,
    "shrinks.py": SHRINKS,
    "crlf.py": GROWS.replace(b"\n", b"\r\n"),
    "cr.py": GROWS.replace(b"\n", b"\r"),
    "mixed.py": GROWS.replace(b"\n", b"\r\n", 3),
    "unended.py": GROWS.rstrip(),
    "unended_crlf.py": HEAD + b"@triton.jit\r\ndef k(): N\r\nN = 4",
    "bom.py": b"\xef\xbb\xbf" + GROWS,
    "latin.py": b"# coding: latin-1\n# caf\xe9\x0c\x85\n" + GROWS,
    "sub folder/é.py": GROWS,
    'a"b\\c\td.py': GROWS,
}


@pytest.mark.parametrize("tool", [["patch", "-p1"], ["git", "apply"]], ids=lambda it: it[0])
def test_the_patch_does_what_fix_does(tmp_path, monkeypatch, capsysbinary, tool):
    def contents(folder):
        return {name: (tmp_path / folder / name).read_bytes() for name in FORMS}

    for folder in ("patched", "fixed"):
        (tmp_path / folder / "sub folder").mkdir(parents=True)
        (tmp_path / folder / "link.py").symlink_to("plain.py")
        for name, content in FORMS.items():
            (tmp_path / folder / name).write_bytes(content)
    monkeypatch.chdir(tmp_path / "patched")
    assert main([os.getcwd(), "--diff", "--fix"]) == 1
    patch, report = capsysbinary.readouterr()
    assert contents("patched") == FORMS and b"0 fixed, 0 errors" in report
    subprocess.run(tool, input=patch, check=True)
    assert main(["../fixed", "--fix"]) == 0
    assert contents("patched") == contents("fixed")
