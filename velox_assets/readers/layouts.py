"""Layouts: small TOML files that say which column of a source is which."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

import pyarrow as pa
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from velox_assets.errors import VeloxError
from velox_assets.readers.cells import DateOrder, date_order, fold
from velox_assets.readers.fields import Field, FieldReader, Source
from velox_assets.readers.tables import Table, UnreadableFile, describe_header, open_table

Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
_MAX_LAYOUT_BYTES = 100_000


class Layout(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str
    kind: Literal["results", "catalogue"]
    source: str | None = None
    """Whose horse ids these are, where another layout uses the same ones."""
    recognised_by: Names = ()
    dates: DateOrder | None = None
    join_on: str | None = None
    """The column that ties each runner to its row in a second file, of races."""
    columns: Mapping[str, Names]
    constants: Mapping[str, str] = {}
    spellings: Mapping[str, Mapping[str, str]] = {}

    @property
    def words(self) -> list[str]:
        """Every column name that it mentions."""
        return [*self.recognised_by, *(name for names in self.columns.values() for name in names)]


@dataclass(frozen=True)
class Kind:
    """What the layouts of results, or those of catalogues, may and must say."""

    name: str
    fields: Sequence[Field]
    schema: pa.Schema
    required: Sequence[Sequence[str]]
    """A layout needs one field of each group."""
    constants: Sequence[str]

    def missing(self, given: Iterable[str]) -> list[str]:
        names = set(given)
        return [" or ".join(group) for group in self.required if not names.intersection(group)]


@cache
def builtin_layouts() -> dict[str, Layout]:
    texts = {
        file.name.removesuffix(".toml"): file.read_text(encoding="utf-8")
        for file in files(__package__).joinpath("builtin_layouts").iterdir()
    }
    return {name: Layout(name=name, **tomllib.loads(texts[name])) for name in sorted(texts)}


def load_layout(name_or_file: str, kind: Kind) -> Layout:
    """A built-in layout by its name, or a user's by its path."""
    builtin = {name: layout for name, layout in builtin_layouts().items() if layout.kind == kind.name}
    if layout := builtin.get(name_or_file.lower().replace("-", "_")):
        return layout
    path = Path(name_or_file)
    if not path.is_file() or path.stat().st_size > _MAX_LAYOUT_BYTES:
        raise VeloxError(f"{path} is not a layout. Give a small TOML file, or one of {', '.join(builtin)}.")
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        layout = Layout.model_validate({"name": path.stem, "kind": kind.name, **written})
        check_layout(layout, kind)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise VeloxError(f"The layout {path} is wrong: {faults}. See docs/layouts.md.") from None
    except (OSError, ValueError) as error:
        raise VeloxError(f"The layout {path} is wrong: {error}. See docs/layouts.md.") from None
    return layout


def check_layout(layout: Layout, kind: Kind) -> None:
    """Raises ValueError where a layout says what its kind cannot, or too little."""
    if layout.kind != kind.name:
        raise ValueError(f'its kind is "{layout.kind}", not "{kind.name}"')
    known = dict.fromkeys(each.name for each in kind.fields)
    if unknown := [name for name in (*layout.columns, *layout.spellings) if name not in known]:
        raise ValueError(f"{', '.join(unknown)} is not a field. The fields are {', '.join(known)}")
    if unknown := [name for name in layout.constants if name not in kind.constants]:
        raise ValueError(f"{', '.join(unknown)} cannot be a constant. These can: {', '.join(kind.constants)}")
    if missing := kind.missing([*layout.columns, *layout.constants]):
        raise ValueError(f"it does not give {', '.join(missing)}")
    _constants(layout, kind)


def open_with_layout(path: Path, kind: Kind, layout: Layout | None) -> tuple[Table, Layout]:
    """A file's table and its layout: the one given, or the built-in one that fits its header best."""
    candidates = [layout] if layout else list(builtin_layouts().values())
    table = open_table(path, [word for each in candidates for word in each.words])
    if layout:
        return table, layout

    def fit(each: Layout) -> tuple[bool, int]:
        # A layout that names its own marks is more particular than one that takes any header.
        return bool(each.recognised_by), sum(table.find(names) is not None for names in each.columns.values())

    marked = [each for each in candidates if all(table.find([name]) is not None for name in each.recognised_by)]
    best = max((each for each in marked if each.kind == kind.name), key=fit)
    other = max((each for each in marked if each.kind != kind.name), key=fit)
    if fit(other) > max(fit(best), (False, 3)) and kind.missing(_given(best, [table])):
        what = "a catalogue" if other.kind == "catalogue" else "results"
        raise UnreadableFile(f"The file looks like {what}. Use `velox import {other.kind}`.")
    return table, best


def _given(layout: Layout, tables: Sequence[Table]) -> list[str]:
    found = [name for name, names in layout.columns.items() if any(t.find(names) is not None for t in tables)]
    return [*found, *layout.constants]


def field_reader(layout: Layout, kind: Kind, tables: Sequence[Table], dates: DateOrder | None) -> FieldReader:
    """Ties a layout to the columns of a table, and of the second table where it joins one."""
    if missing := kind.missing(_given(layout, tables)):
        wanted = [" or ".join(layout.columns.get(name, [name])[0] for name in group.split(" or ")) for group in missing]
        raise UnreadableFile(
            f"The file has no column for {', '.join(wanted)}. {describe_header(tables[0])} If it holds "
            f"{kind.name if kind.name == 'results' else 'a catalogue'}, rename its columns or give --layout."
        )
    columns: dict[str, Source] = {}
    sources: dict[str, list[str]] = {}
    for name, words in layout.columns.items():
        for word in words:
            for number, table in enumerate(tables):
                if (index := table.find([word])) is not None:
                    columns[f"{number}.{index}"] = Source(table, index)
                    sources.setdefault(name, []).append(f"{number}.{index}")
                    break
    spellings = {
        name: {fold(written): meant for written, meant in pairs.items()} for name, pairs in layout.spellings.items()
    }
    told: dict[tuple[Any, str | None], Any] = {(date_order, None): dates or layout.dates}
    return FieldReader(kind.fields, kind.schema, sources, columns, _constants(layout, kind), spellings, told)


def _constants(layout: Layout, kind: Kind) -> dict[str, Any]:
    constants: dict[str, Any] = {}
    for each in kind.fields:
        if (text := layout.constants.get(each.name)) is not None:
            try:
                value = each.parse(text) if each.parse else text
            except ValueError as error:
                raise ValueError(f'{each.name} "{text}" {error}') from None
            if value is not None:
                constants.setdefault(each.target, value)
    return constants
