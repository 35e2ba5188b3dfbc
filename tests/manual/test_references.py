"""What the manual's prose points at exists: links, files, commands, flags and variables."""

import functools
import re

import numpy as np
import pytest

import piragua as paddle
from manual import commands
from manual.pages import PAGES, ROOT, blocks_of, prose_of, spans_of
from piragua import _core

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
_FOLDERS = ("src", "include", "plugins", "python", "tests", "tools", "cmake", "examples", "benchmarks", "conformance")


@functools.cache
def sources():
    files = (file for folder in _FOLDERS for file in (ROOT / folder).rglob("*"))
    return [file for file in files if file.suffix in (".py", ".cpp", ".h", ".sh", ".cmake", ".txt")]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)\s:]+)\)", re.sub(r"`[^`]+`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose_of(PAGES[0])] == []


@each_page
def test_source_files_exist(page):
    named = [span for span in spans_of(page) if re.fullmatch(r"\w[\w/]*/\w+\.(py|cpp|h|sh|txt)|\w+\.(cpp|h)", span)]
    assert [name for name in named if not any(str(file).endswith(f"/{name}") for file in sources())] == []


@each_page
def test_commands_outside_shell_blocks_are_understood(page):
    texts = [block.code for block in blocks_of(page) if block.language == "text"]
    for text in [*spans_of(page), *texts, *re.findall(r"^    (.*)", prose_of(page), re.MULTILINE)]:
        for command in commands.commands_in(text):
            commands.check(command)


@pytest.mark.parametrize(
    "command",
    [
        "./dev nonesuch",
        "./dev test --nonesuch",
        "./dev example nonesuch",
        "piragua nonesuch",
        "A=1 piragua run model --nonesuch",
        "python -m piragua.distributed.launch --nnodes none train.py",
        'pip install ".[nonesuch]"',
    ],
)
def test_a_wrong_command_is_noticed(command):
    with pytest.raises(AssertionError):
        commands.check(command)


def test_our_variables_are_read_somewhere():
    code = "".join(file.read_text(encoding="utf-8") for file in [*sources(), ROOT / "dev", ROOT / "CMakeLists.txt"])
    named = {name for page in PAGES for name in re.findall(r"PIRAGUA_[A-Z_]+", page.read_text(encoding="utf-8"))}
    assert named - set(re.findall(r"PIRAGUA_[A-Z_]+", code)) == set()


def first_column(heading):
    table = prose_of(ROOT / "docs/architecture.md").partition(f"| {heading} |")[2].partition("\n\n")[0]
    return re.findall(r"^\| `([\w/]+)` \|", table, re.MULTILINE)


def test_the_architecture_lists_the_folders_in_their_order():
    from tools.check_layers import LAYERS

    assert list(dict.fromkeys(folder.partition("/")[0] for folder in first_column("folder"))) == LAYERS


def test_the_architecture_lists_the_stages_in_their_order():
    paddle.enable_static()
    x = paddle.static.data("x", [2])
    shown = list(_core.Executor().stages(x.program, {"x": np.ones(2, "float32")}, [x + 1], _core.Scope()))
    assert [stage for stage in first_column("stage") if stage in shown] == shown
