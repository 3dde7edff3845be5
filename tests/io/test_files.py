import ast
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import symid
from symid import Graph, ParseError, SymidError, read
from symid.files import write_bytes

GRAPH = Graph("X -> Y; X [exposure]; Y [outcome]")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_files_as_editors_save_them(tmp_path, encoding, newline):
    path = tmp_path / "STUDY.TXT"
    path.write_text("dag { # note\n\nå -> B\n}\n", encoding=encoding, newline=newline)
    assert read(path) == read(str(path)) == Graph(directed=[("å", "B")])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("å -> B".encode("cp1252"), "not UTF-8"),
        ("A -> B".encode("utf-16"), "not UTF-8"),
        ("A -> B".encode("utf-16-le"), "UTF-8"),
        (b"\n# nothing\n", "empty"),
        (b"from,to\nA,B\n", "no arrow"),
    ],
)
def test_files_that_hold_no_graph(tmp_path, content, words):
    path = tmp_path / "study.dagitty"
    path.write_bytes(content)
    with pytest.raises(SymidError, match=rf"study\.dagitty: .*{words}"):
        read(path)


def test_a_syntax_error_keeps_its_class_and_gains_the_file(tmp_path):
    path = tmp_path / "study.dagitty"
    path.write_text("A -> B\nB ->")
    with pytest.raises(ParseError, match=r"study\.dagitty: line 2, column 5"):
        read(path)


def test_what_is_not_a_file(tmp_path):
    for path, words in [
        (tmp_path / "x", "no such"),
        (tmp_path, "folder"),
        (0, "int"),
        ("\0", "name"),
    ]:
        with pytest.raises(SymidError, match=words):
            read(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("g.json", lambda path: symid.write(GRAPH, path)),
        ("g.tex", symid.draw(GRAPH).save),
        ("g.html", lambda path: symid.report(GRAPH).save(path)),
    ],
)
def test_a_write_that_fails_midway_keeps_the_old_file(tmp_path, name, save):
    resource = pytest.importorskip("resource")
    path = tmp_path / name
    save(path)
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        for target in (path, tmp_path / f"new {name}"):
            with pytest.raises(SymidError, match="too large"):
                save(target)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "old")]


def test_only_one_module_writes_files():
    def writes(call):
        name = getattr(call.func, "attr", None)
        modes = [getattr(argument, "value", None) for argument in call.args]
        return name in ("write_text", "write_bytes") or (
            (name or getattr(call.func, "id", None)) == "open" and {"w", "wb", "xb"} & {*modes}
        )

    root = Path(symid.__file__).parent
    writers = {
        path.relative_to(root).as_posix()
        for path in root.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and writes(node) and "os.devnull" not in ast.unparse(node)
    }
    assert writers == {"files.py"}


def test_a_write_keeps_permissions_and_follows_links(tmp_path):
    real, link, plain = tmp_path / ("n" * 250), tmp_path / "link", tmp_path / "plain"
    link.symlink_to(real.name)
    write_bytes(link, b"first")
    plain.touch()
    assert real.stat().st_mode == plain.stat().st_mode
    real.chmod(0o640)
    os.utime(real, (0, 0))
    write_bytes(link, b"second")
    assert link.is_symlink() and real.read_bytes() == b"second"
    assert stat.S_IMODE(real.stat().st_mode) == 0o640 and real.stat().st_mtime > 0


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "kept"
    path.write_text("old")
    path.chmod(0o444)
    if os.geteuid() == 0:  # No permission stops root.
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(SymidError, match="Permission denied"):
        write_bytes(path, b"new")
    assert path.read_text() == "old"


def test_a_pipe_is_written_directly(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
        write_bytes(pipe, b"content")
        assert stream.read() == b"content"
    assert pipe.is_fifo()


def test_standard_output_is_appended_to(tmp_path):
    log = tmp_path / "log"
    log.write_text("0")
    code = "from symid.files import *; print(end='1'); write_bytes('/dev/stdout', b'2'); print(3)"
    with log.open("a") as stream:
        subprocess.run([sys.executable, "-c", code], stdout=stream, check=True)
    assert log.read_text() == "0123\n"


@pytest.mark.parametrize(
    ("name", "words"), [("", "is a folder"), ("a/b", "no such folder"), ("a/", "no such folder")]
)
def test_where_no_file_can_be_written(tmp_path, name, words):
    with pytest.raises(SymidError, match=words):
        write_bytes(f"{tmp_path}/{name}", b"")
    assert not list(tmp_path.iterdir())
