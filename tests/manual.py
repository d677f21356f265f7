"""The manual as data: its pages, their fenced blocks, and the velox commands in them."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_FENCED = re.compile(r'^( *)```(\w*)(?: title="([^"]+)")?\n(.*?)^\1```$', re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    file: str
    """The file that it shows, if it names one."""
    text: str


def blocks(text):
    return [Block(language, file, textwrap.dedent(body)) for _, language, file, body in _FENCED.findall(text)]


def prose(text):
    return _FENCED.sub("", text)


def typed_commands(text):
    """The arguments of each velox command in a fenced block, on either side of a pipe."""
    for block in blocks(text):
        for line in block.text.replace("\\\n", " ").splitlines() if block.language in ("sh", "") else []:
            for command in re.findall(r"(?:^|\| |\.ci/env |^\w+=\S+ )velox ([^|>&]*)", line.split(" #")[0]):
                yield shlex.split(command)


def quoted_commands(text):
    """The same for those within a sentence or a table, which may be incomplete and have [OPTIONAL] parts."""
    for command in re.findall(r"`velox\s([^`]*)`", prose(text)):
        yield shlex.split(re.sub(r"[\[\]]|\.\.\.", "", command.replace("\\|", "|")))


def section(page, heading):
    return re.search(rf"^## {heading}\n(.*?)(?=^## |\Z)", (ROOT / page).read_text("utf-8"), re.M | re.S)[1]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
