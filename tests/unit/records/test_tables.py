import csv
import datetime as dt
import gzip
import io
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from velox_assets.readers import grids
from velox_assets.readers.sources import find_tables
from velox_assets.readers.tables import UnreadableFile, read_table

COLUMNS = {"hip": ["lot"], "sire": [], "dam": ["dam name"]}
HEADER, ROWS = ["Hip", "Sire", "Dam"], [["1", "Tall Oak", "Élan, Too"], ["2", "Old Ford", "Wren"]]


def written(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue().encode()


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def parquet():
    data = io.BytesIO()
    pq.write_table(pa.table({"hip": [1.0, 2.0], "sire": ["Tall Oak", "Old Ford"], "dam": ["Élan, Too", "Wren"]}), data)
    return data.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "file").write_bytes(data)
        return read_table(tmp_path / "file", COLUMNS, required=["hip"])

    return read


SAVED = {
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "quoted": written(quoting=csv.QUOTE_ALL),
    "carriage returns": written(lineterminator="\r"),
    "byte-order mark": b"\xef\xbb\xbf" + written(lineterminator="\r\n"),
    "no last line break": written().rstrip(),
    "separator hint": b"sep=;\n" + written(delimiter=";"),
    "spaces after commas": written(quoting=csv.QUOTE_ALL).replace(b'","', b'", "'),
    "title and footnote": written([["Sale, day one"], [], HEADER, *ROWS, ["Prices are in guineas"]]).rstrip(),
    "empty rows and totals": written([HEADER, ROWS[0], [], ["", "", ""], ROWS[1], ["Total", "2", ""]]),
    "two files run together": written([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "trailing commas": written([HEADER, *([*row, ""] for row in ROWS)]),
    "other header words": written([[" DAM_NAME", "sire ", "Lot #"], *(row[::-1] for row in ROWS)]),
    "a row broken in two": written().replace(b"Old Ford", b"Old\nFord"),
    "gzipped": gzip.compress(written()),
    "excel": workbook([["Notes"]], [[], [None, *HEADER], *([None, int(row[0]), *row[1:]] for row in ROWS)]),
    "parquet": parquet(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_is_the_same_however_it_was_saved(read, saved):
    rows = read(SAVED[saved])
    assert [list(row.values()) for row in rows.cells.drop(["row"]).to_pylist()] == ROWS
    assert not rows.rejects


def test_a_total_is_known_by_a_first_column_that_was_not_asked_for(read):
    assert read(b"day,hip,sire\nMon,1,Oak\nTotal,1,\n").cells["row"].to_pylist() == [2]


def test_rows_keep_the_numbers_that_a_spreadsheet_shows(read):
    rows = [["Title"], [], HEADER, ["1", "Two\nlines", "x"], [], ["2", "x", "y"]]
    for data in written(rows), workbook(rows):
        assert read(data).cells["row"].to_pylist() == [4, 6]


def test_row_numbers_hold_across_blocks(read, monkeypatch):
    monkeypatch.setattr(grids, "_BLOCK_BYTES", 256)
    rows = [[row, "x", "y", "extra"] if row % 7 == 0 else [row, "x", "y"] for row in range(2, 400)]
    table = read(written([HEADER, *rows]))
    assert [each.row for each in table.rejects] == list(range(7, 400, 7))
    assert table.cells["row"].to_pylist() == [int(hip) for hip in table.cells["hip"].to_pylist()]
    assert len(table.cells) + len(table.rejects) == len(rows)


def test_an_excel_date_arrives_as_a_date(read):
    assert read(workbook([HEADER, [1, dt.date(2020, 1, 2), "x"]])).cells["sire"][0].as_py().startswith("2020-01-02")


REFUSED = {
    "nothing": (b"", "empty"),
    "blank lines": (b"\n \n", "empty"),
    "header alone": (written([HEADER]), "no rows"),
    "cut in a row": (written()[:-8], "middle of row 3"),
    "cut in a quote": (written().partition(b", Too")[0], "middle of row 2"),
    "open quote": (b'hip,sire,dam\n1,a,"b\n2,c,d\n', "quote"),
    "cut gzip": (gzip.compress(written())[:-12], "cut off"),
    "cut workbook": (workbook([HEADER, *ROWS])[:-200], "cut off"),
    "cut parquet": (parquet()[:-20], "cut off"),
    "video": (b"\0\0\0\x18ftypmp42" + bytes(range(128)), "not UTF-8 text, an Excel workbook or Parquet"),
    "windows text": (written().decode().encode("cp1252"), "CSV UTF-8"),
    "another table": (b"name,age\nx,3\n", 'no column hip. Its header reads "name, age"'),
    "two sheets": (workbook([HEADER, *ROWS], [HEADER, *ROWS]), "each hold a table"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_an_unusable_file_is_refused_with_its_cause(read, fault):
    data, cause = REFUSED[fault]
    with pytest.raises(UnreadableFile, match=cause):
        read(data)


def test_folders_and_archives_stand_for_their_tables(tmp_path):
    folder, scratch = tmp_path / "in", tmp_path / "scratch"
    folder.mkdir(), scratch.mkdir()
    for name in "b.CSV", "notes.md", "~$b.xlsx":
        (folder / name).write_bytes(written())
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("../../up.csv", written())
        archive.writestr("__MACOSX/._up.csv", b"\0")
    with tarfile.open(folder / "c.tar.gz", "w:gz") as archive:
        archive.add(folder / "b.CSV", "deep/d.csv")
    (folder / "cut.tar.gz").write_bytes((folder / "c.tar.gz").read_bytes()[:-60])

    *whole, cut = find_tables([folder], scratch)

    names = [each.name.removeprefix(f"{folder}/") for each in whole]
    assert names == ["a.zip/../../up.csv", "b.CSV", "c.tar.gz/deep/d.csv"]
    assert all(each.path.read_bytes() == written() for each in whole)
    assert scratch in whole[0].path.parents
    assert "cut off" in cut.refused
