"""The manual names only what exists, and leaves out no command or setting."""

import dataclasses
import re
import tomllib

import click
import pytest
from manual import PAGES, ROOT, anchors, blocks, prose, quoted_commands, typed_commands

from velox_assets.cli.main import velox
from velox_assets.settings import Settings, load_settings

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def is_placeholder(word):
    return bool(re.fullmatch(r"[A-Z][A-Z,_|]*", word))


def parse(words, *, whole):
    """The command's name, once click's own parser has taken its words. No file need exist."""
    command, name = velox, []
    while True:
        context = click.Context(command, help_option_names=["-h", "--help"])
        if not whole and words and words[-1].startswith("--") and not isinstance(command, click.Group):
            takes_value = any(words[-1] in each.opts and not each.is_flag for each in command.params)
            words = [*words, *["X"] * takes_value]
        given, words, _ = command.make_parser(context).parse_args(list(words))
        for each in command.params:
            value = given.get(each.name)
            values = value if isinstance(value, list | tuple) else [value]
            values = [value for value in values if isinstance(value, str)]
            if whole and each.required and not values and given.get("help") is not True:
                raise click.MissingParameter(param=each)
            for value in values if not isinstance(each.type, click.Path | click.File) else []:
                for choice in [] if is_placeholder(value) else value.split("|"):
                    each.type.convert(choice, each, context)
        if not isinstance(command, click.Group):
            if words:
                raise click.UsageError(f"Too many arguments: {words}")
            return " ".join(name)
        if not words or is_placeholder(words[0]):
            return " ".join(name)
        word, command, words = command.resolve_command(context, words)
        name.append(word)


def every_command(group=velox, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from every_command(command, f"{prefix}{name} ")
        elif not command.hidden:
            yield prefix + name


@pytest.mark.parametrize(
    "line",
    [
        "shortlists a",
        "shortlist",
        "shortlist a b",
        "shortlist a --best 3",
        "shortlist a --top few",
        "race price a --pool x",
    ],
)
def test_a_wrong_command_would_be_noticed(line):
    with pytest.raises(click.UsageError):
        parse(line.split(), whole=True)


@each_page
def test_every_command_parses(page):
    text, wrong = page.read_text("utf-8"), []
    for commands, whole in ((typed_commands(text), True), (quoted_commands(text), False)):
        for words in commands:
            try:
                parse(words, whole=whole)
            except click.UsageError as error:
                wrong.append(f"velox {' '.join(words)}: {error.format_message()}")
    assert not wrong


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page.read_text("utf-8"))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@each_page
def test_every_script_and_test_that_is_named_exists(page):
    named = re.findall(r"\b(?:benchmarks|tests)/[\w/]+\.(?:py|sh)", page.read_text("utf-8"))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []


def test_the_reference_names_every_command():
    named = {parse(words, whole=False) for words in quoted_commands((ROOT / "docs/commands.md").read_text("utf-8"))}
    assert set(every_command()) - named == set()


def defaults_of(rules):
    values = {each.name: getattr(rules, each.name) for each in dataclasses.fields(rules)}
    return {name: defaults_of(value) if dataclasses.is_dataclass(value) else value for name, value in values.items()}


def test_the_reference_has_every_setting_at_its_default(tmp_path):
    (shown,) = (block.text for block in blocks((ROOT / "docs/settings.md").read_text("utf-8")) if block.file)
    (tmp_path / "velox.toml").write_text(shown, encoding="utf-8")
    assert load_settings(home=tmp_path) == Settings(tmp_path.resolve())

    def names(table, prefix=""):
        for name, value in table.items():
            yield from names(value, f"{prefix}{name}.") if value and isinstance(value, dict) else [prefix + name]

    sections = {name: value for name, value in defaults_of(Settings(tmp_path)).items() if isinstance(value, dict)}
    # A setting with no default is shown commented out.
    with_examples = tomllib.loads(re.sub(r"^# (\w+ = )", r"\1", shown, flags=re.MULTILINE))
    listed = list(names(with_examples))
    assert [name for name in names(sections) if not any(f"{each}.".startswith(f"{name}.") for each in listed)] == []


def test_the_reference_has_every_variable():
    variables = set(re.findall(r"\bVELOX_[A-Z_]+", (ROOT / "velox_assets/settings.py").read_text("utf-8")))
    assert variables == set(re.findall(r"\bVELOX_[A-Z_]+", (ROOT / "docs/settings.md").read_text("utf-8")))


def test_the_recipes_change_lines_that_exist():
    changes = [block for block in blocks((ROOT / "docs/extending.md").read_text("utf-8")) if block.language == "diff"]
    removed = [(block.file, line[1:]) for block in changes for line in block.text.splitlines() if line[0] == "-"]
    assert len(removed) >= len(changes) > 0
    for file, line in removed:
        assert (ROOT / file).read_text("utf-8").splitlines().count(line) == 1, (file, line)


def test_the_commands_and_pages_that_messages_point_to_exist():
    for file in (*ROOT.glob("velox_assets/**/*.py"), *ROOT.glob("ml/**/*.py")):
        source = file.read_text("utf-8")
        for words in quoted_commands(re.sub(r"\{[^}]*\}\w*|%s", "X", re.sub(r'"\s*\n\s*f?"', "", source))):
            parse(words, whole=False)
        assert all((ROOT / page).exists() for page in re.findall(r"docs/\w+\.md", source)), file
