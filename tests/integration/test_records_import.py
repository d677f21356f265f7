"""The import commands on a real database, with Great Expectations as the gate."""

import gzip

import pytest

from velox_assets.defs.records.offers import offer_results
from velox_assets.storage.intake import queue_files

HEADER = "date,country,course,race,purse,position,horse"


@pytest.fixture
def velox(one_home):
    one_home.home.db.execute(
        """truncate landing.files, records.results, records.races, records.replaced_results,
           records.sales, records.replaced_lots cascade"""
    )
    return one_home


def race(number, *runners, purse=900):
    return [f"2020-03-14,GB,Fenwick,{number},{purse},{runner}" for runner in runners]


def held(velox, columns="race, position, horse", table="results"):
    return [tuple(row) for row in velox.home.db.rows(f"select {columns} from records.{table} order by {columns}")]


def test_a_correction_replaces_its_race_alone_and_the_old_version_is_kept(velox, write):
    first = write("first.csv", HEADER, *race(1, "1,Ash", "2,Birch", "3,Cedar"), *race(2, "1,Elm", "2,Fir"))
    second = write("second.csv", HEADER, *race("R1", "1,Birch", "DQ,Ash"), *race(2, "2,Fir", "1,Elm"))
    velox("import", "results", first)
    assert "1 corrected, 1 unchanged" in velox("import", "results", second).stderr
    corrected = [("1", 1, "Birch"), ("1", None, "Ash"), ("2", 1, "Elm"), ("2", 2, "Fir")]
    assert held(velox) == corrected
    assert held(velox, table="replaced_results") == [("1", 1, "Ash"), ("1", 2, "Birch"), ("1", 3, "Cedar")]

    assert "2 already held" in velox("import", "results", second, first).stderr
    assert held(velox) == corrected


def test_files_of_one_command_correct_each_other_in_order(velox, write):
    files = [write(f"{purse}.csv", HEADER, *race(1, "1,Ash", purse=purse)) for purse in (300, 100, 200)]
    voided = [write("run.csv", HEADER, *race(2, "1,Elm")), write("void.csv", HEADER, *race(2, "VOID,Elm"))]
    velox("import", "results", *files, *voided)
    assert held(velox, "horse, purse") == [("Ash", 200)]
    assert held(velox, "horse, purse", "replaced_results") == [("Ash", 100), ("Ash", 300), ("Elm", 900)]


@pytest.mark.parametrize("step", [1, -1])
def test_a_race_split_over_two_files_is_one_race_in_either_order(velox, write, step):
    parts = [write("a.csv", HEADER, *race(1, "1,Ash", "2,Birch")), write("b.csv", HEADER, *race(1, "PU,Cedar"))]
    velox("import", "results", *parts[::step])
    assert held(velox, "horse, field_size") == [("Ash", 3), ("Birch", 3), ("Cedar", 3)]
    assert not held(velox, table="replaced_results")


def test_a_second_source_neither_doubles_a_race_nor_takes_its_purse_away(velox, write):
    own = write("own.csv", HEADER, *race(1, "1,Ash's Way", "2,Birch"))
    unpaid = write("unpaid.csv", HEADER, *race(1, "1,Ash's Way", "2,Cedar", purse=""))
    scraped = write("scraped.csv", "date,course,off,pos,horse", "2020-03-14,Fenwick Park,3:15,1,Ashs Way (GB)")
    velox("import", "results", own, unpaid, scraped)
    assert held(velox, "race, horse, purse") == [("1", "Ash's Way", 900), ("1", "Cedar", 900)]


def test_bad_files_and_rows_are_set_aside_and_block_no_other(velox, write, tmp_path):
    write("good.csv", HEADER, *race(1, "1,Ash", "second,Birch"))
    write("empty.csv")
    write("furlongs.csv", f"{HEADER},distance_m", *race(2, "1,Elm,7", "2,Fir,7"))
    write("merged.csv", HEADER, *race(3, *(f"{number % 8 + 1},Horse {number}" for number in range(24))))
    write("mostly_bad.csv", HEADER, *race(4, "1,Gorse", *(f"x,Horse {number}" for number in range(30))))
    # Its first rows are sound, and must not get in.
    whole = write("whole.tmp", HEADER, *race(5, "1,Hazel", "2,Ivy")).read_bytes()
    (tmp_path / "cut.csv").write_bytes(whole[:-9])
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(whole)[:-10])

    said = velox("import", "results", tmp_path, status=3).stderr

    assert held(velox, "horse, field_size") == [("Ash", 2)]
    reasons = {(row["file"].rpartition("/")[2], row["row"]): row["reason"] for row in velox.table("rejects")}
    for place, cause in {
        ("good.csv", 3): 'position "second"',
        ("empty.csv", None): "is empty",
        ("furlongs.csv", None): "usual distance is 7 m",
        ("merged.csv", None): "67% of its finishers repeat a place",
        ("mostly_bad.csv", None): "30 of its 31 rows",
        ("cut.csv", None): "middle of row 3",
        ("cut.csv.gz", None): "cut off",
    }.items():
        assert cause in reasons[place]
        assert place[0] in said


def test_a_file_that_gives_nothing_fails_and_leaves_the_list_once_it_is_cured(velox, write):
    file = write("dates.csv", HEADER, "03/04/2020,GB,Fenwick,1,900,1,Ash")
    assert "--dates day-first" in velox("import", "results", file, status=1).stderr
    assert not held(velox)
    velox("import", "results", file, "--dates", "day-first")
    assert held(velox, "date::text") == [("2020-04-03",)]
    assert (len(velox.table("rejects")), len(velox.table("rejects", "--all"))) == (0, 1)


def test_two_files_are_joined_by_a_users_layout(velox, write):
    columns = ['date = "day"', 'course = "track"', 'race = "no"', 'position = "place"', 'horse = "name"']
    layout = write("pair.toml", 'join_on = "id"', "[columns]", *columns, "[constants]", 'country = "JPN"')
    runners = write("runners.csv", "id,place,name", "a,1,Ash", "b,1,Birch", "z,1,Cedar")
    races = write("races.csv", "id,day,track,no", "b,2020-03-14,Fenwick,2", "a,2020-03-14,Fenwick,1")
    assert "two files" in velox("import", "results", runners, "--layout", layout, status=1).stderr
    assert "two files" in velox("import", "results", races, "--layout", layout, status=1).stderr
    assert "row 4: The file of races" in velox("import", "results", races, runners, "--layout", layout, status=3).stderr
    assert held(velox) == [("1", 1, "Ash"), ("2", 1, "Birch")]
    assert [row["row"] for row in velox.table("rejects")] == [4]


def test_rows_left_by_a_killed_run_are_not_counted_twice(velox, write):
    home, file = velox.home, write("a.csv", HEADER, *race(1, "1,Ash"))
    with offer_results(home, [file], None, None) as offers:
        [file_id] = queue_files(home, "results", offers)
    home.db.execute(
        """insert into landing.results (date, country, course, race, race_key, source, outcome, is_flat,
               field_size, file_id, file_row)
           values ('2020-03-14', 'GB', 'Fenwick', '1', 'fenwick 1', 'velox', 'finished', true, 1, %s, 2)""",
        [file_id],
    )
    velox("import", "results", file)
    assert held(velox) == [("1", 1, "Ash")]


def test_a_corrected_catalogue_replaces_its_lots_and_keeps_the_old_ones(velox, write):
    sale = ["--sale", "O'Hara; autumn", "--date", "2024-09-09"]
    before = write("before.csv", "Hip,Dam", "1,Wren", "2,Lark", "3,Kite")
    after = write("after.csv", "Hip,Dam,Price", "001,Wren,5000", "2,Lark,", "4,Rook,")
    velox("import", "catalogue", before, *sale, "--currency", "eur")
    assert "1 new, 1 corrected, 1 unchanged" in velox("import", "catalogue", after, *sale).stderr
    lots = [("1", 5000, "EUR"), ("2", None, "EUR"), ("3", None, "EUR"), ("4", None, "EUR")]
    assert held(velox, "hip, price, currency", "lots") == lots
    assert held(velox, "hip, price", "replaced_lots") == [("1", None)]

    velox("import", "catalogue", after, *sale, "--replace")
    assert held(velox, "hip", "lots") == [("1",), ("2",), ("4",)]


def test_an_implausible_catalogue_makes_no_sale(velox, write):
    file = write("same.csv", "Hip,Sire,Dam", *(f"{hip},Oak,Oak" for hip in range(1, 25)))
    said = velox("import", "catalogue", file, "--sale", "x", "--date", "2024-09-09", status=1).stderr
    assert "same.csv: 100% of its lots have one name for sire and dam" in said
    assert not held(velox, "sale", "sales")


def test_real_results_agree_with_their_published_counts(velox, shared):
    names = ["new_zealand_2018_2021.tar.gz", "rpscrape_2025.tar.gz", "hong_kong_2014_2017"]
    velox("import", "results", *(shared / "results" / name for name in names))
    counts = """select count(*), count(*) filter (where is_flat) as flat, count(distinct country) as countries,
                    count(distinct (date, race_key)) as races, count(distinct date) as days
                from records.results where source = %s"""
    [new_zealand], [rpscrape], [hong_kong] = (
        velox.home.db.rows(counts, [source]) for source in ("new_zealand", "rpscrape", "velox")
    )
    assert new_zealand.flat == 70_707
    assert (rpscrape[0], rpscrape.countries, rpscrape.days) == (11_319, 13, 22)
    assert (hong_kong[0], hong_kong.races) == (30_189, 2_367)

    velox("import", "results", shared / "results" / "hong_kong_2016_2024.csv.gz")
    later = """select count(*), count(distinct (date, race_key)) as races from records.results
               where file_id = (select max(file_id) from landing.files)"""
    assert tuple(velox.home.db.rows(later)[0]) == (86_405, 6_974)


def test_real_catalogues_agree_with_their_published_totals(velox, shared):
    for sale, name, date in [
        ("keeneland", "keeneland_september_2024_lots.csv.gz", "2024-09-09"),
        ("obs17", "obs_april_2017_breeze.csv.gz", "2017-04-25"),
        ("obs25", "obs_april_2025_breeze.csv.gz", "2025-04-15"),
        ("tattersalls", "tattersalls_october_2015.csv", "2015-10-06"),
    ]:
        velox("import", "catalogue", shared / "sales" / name, "--sale", sale, "--date", date)
    rows = velox.home.db.rows
    sales = rows("select sale, count(*), mode() within group (order by birth_year) from records.lots group by 1")
    assert sorted(map(tuple, sales)) == [
        ("keeneland", 4407, 2023),
        ("obs17", 1208, 2015),
        ("obs25", 1207, 2023),
        ("tattersalls", 513, 2014),
    ]
    keeneland = rows("select status, count(*), sum(price) from records.lots where sale = 'keeneland' group by 1")
    assert sorted(map(tuple, keeneland)) == [("not_sold", 646, None), ("out", 868, None), ("sold", 2893, 428_042_000)]
    assert not rows("select 1 from records.lots where status is null")
    assert held(velox, "currency", "sales") == [("GNS",), ("USD",), ("USD",), ("USD",)]
