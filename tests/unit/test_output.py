import json

from velox_assets.cli.output import print_table

ROWS = [("=cmd()", 1 / 3, None), ("通勝\x1b[2J", -2.0, float("nan"))]


def test_csv_keeps_full_precision_leaves_unknowns_empty_and_runs_no_formula(capsys):
    print_table(["horse", "rating", "price"], ROWS, "csv")
    assert capsys.readouterr().out.splitlines()[1:] == ["'=cmd(),0.3333333333333333,", "通勝\x1b[2J,-2.0,"]


def test_json_keeps_text_as_it_is_and_has_no_nan(capsys):
    print_table(["horse", "rating", "price"], ROWS, "json")
    first, second = json.loads(capsys.readouterr().out)
    assert (first["horse"], second["price"]) == ("=cmd()", None)


def test_the_table_lines_up_wide_letters_and_drops_control_codes(capsys):
    print_table(["horse", "rating"], [row[:2] for row in ROWS], "table")
    assert capsys.readouterr().out.splitlines() == [
        "horse     rating",
        "=cmd()      0.33",
        "通勝 [2J   -2.00",
    ]
