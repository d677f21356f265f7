import pytest
from hypothesis import given
from hypothesis import strategies as st
from ratings_cases import lots, results, start

from velox_ml.identity.horses import identify_horses
from velox_ml.identity.lots import link_lots
from velox_ml.identity.matches import Decision
from velox_ml.identity.names import foal_key, name_key, nearly_same

BRED = {"sex": "female", "birth_year": 2017, "sire": "Grey Monarch", "dam": "Winter Garden"}
LATER = "2021-03-06"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Bolt d'Or", "BOLT DOR (USA) 2015"),
        ("Queen’s Gate GB", "queens  gate (GB)"),
        ("Étoile-Filante", "Etoile Filante (FR)"),
        ("通勝", " 通勝"),
    ],
)
def test_spellings_of_one_name_share_a_key(one, other):
    assert name_key(one) == name_key(other) is not None


@pytest.mark.parametrize(("one", "other"), [("ハル", "バル"), ("通勝", "勝通"), ("Miss USA", "Miss"), ("Am I", "Am")])
def test_different_names_do_not(one, other):
    assert name_key(one) != name_key(other)


@given(st.text("ABCDEFG", min_size=7, max_size=12), st.integers(0, 6), st.sampled_from(["", "X"]))
def test_one_letter_changed_or_lost_is_nearly_the_same_and_two_are_not(name, at, letter):
    assert nearly_same(name, name[:at] + letter + name[at + 1 :])
    assert not nearly_same(name, f"X{name[1:-1]}X")


def test_a_foal_keeps_its_key_from_sale_to_sale():
    assert foal_key("Grey Monarch (IRE)", " Winter Garden", 2017) == foal_key("GREY MONARCH", "Winter Garden GB", 2017)
    assert foal_key("Grey Monarch", "Unknown", 2017) is None


def verdict(*rows, decisions=()):
    found = identify_horses(results(*rows), decisions=decisions)
    assert len(set(found.horses["horse_id"].to_pylist())) == len(found.horses)
    return len(found.horses), found.matches["status"].to_pylist().count("doubtful")


ONE, TWO, DOUBTFUL = (1, 0), (2, 0), (2, 1)
CASES = {
    "a suffix gained and an apostrophe lost": (
        start("Kings Ransom", horse_suffix="GB", country="FR", source="other", **BRED),
        start("King's Ransom", LATER, **BRED),
        ONE,
    ),
    "renamed on export": (start("Alder", **BRED), start("Lucky Gold", LATER, country="HK", **BRED), ONE),
    "renamed under one id": (start("Alder", source_id="7"), start("Birch", LATER, source_id="7"), ONE),
    "an id and no name": (start(None, source_id="7"), start(None, LATER, source_id="7", country="IRE"), ONE),
    "aged a year older in the south": (
        start("Alder", horse_suffix="GB", **BRED),
        start("Alder", LATER, country="NZ", horse_suffix="GB", **BRED | {"birth_year": None, "age": 4}),
        ONE,
    ),
    "a dam with a numeral": (start("Alder", **BRED), start("Alder", LATER, **BRED | {"dam": "Winter Garden II"}), ONE),
    "a bare name from season to season": (start("Alder"), start("Alder", LATER), ONE),
    "ids of two countries' own": (
        start("Alder", source_id="1", **BRED),
        start("Alder", LATER, source_id="2", country="USA", **BRED),
        ONE,
    ),
    "a name reused": (start("Alder", birth_year=2017), start("Alder", "2031-05-03", birth_year=2028), TWO),
    "a name shared by two ids": (start("Alder", source_id="1"), start("Alder", LATER, source_id="2"), TWO),
    "namesakes from two stud books": (
        start("Alder", horse_suffix="IRE", birth_year=2017),
        start("Alder", LATER, horse_suffix="USA", birth_year=2017),
        TWO,
    ),
    "namesakes with other parents": (
        start("Alder", **BRED),
        start("Alder", LATER, **BRED | {"sire": "Ox", "dam": "Ewe"}),
        TWO,
    ),
    "full sisters": (start("Alder", **BRED), start("Birch", LATER, **BRED | {"birth_year": 2018}), TWO),
    "one id in two sources": (start("Alder", source_id="7"), start("Birch", LATER, source_id="7", source="b"), TWO),
    "one id in two countries": (start("Alder", source_id="7"), start("Birch", LATER, source_id="7", country="FR"), TWO),
    "an id handed out again": (start("Alder", source_id="7"), start("Birch", "2034-05-06", source_id="7"), TWO),
    "unknown parents": (
        start("Alder", birth_year=2017, sire="Unknown", dam="Unknown"),
        start("Birch", LATER, birth_year=2017, sire="Unknown", dam="Unknown"),
        TWO,
    ),
    "twins": (start("Alder", **BRED), start("Birch", position=2, **BRED), DOUBTFUL),
    "a bare name in two countries": (start("Alder"), start("Alder", LATER, country="USA"), DOUBTFUL),
    "a bare name after a long absence": (start("Alder"), start("Alder", "2026-05-02"), DOUBTFUL),
    "a name with another sire": (start("Alder", **BRED), start("Alder", LATER, **BRED | {"sire": "Ox"}), DOUBTFUL),
}


@pytest.mark.parametrize(("first", "second", "expected"), CASES.values(), ids=CASES)
def test_two_runners(first, second, expected):
    assert verdict(first, second) == expected


@pytest.mark.parametrize("later", [{"source": "rpscrape"}, {"country": "FR"}, {"horse_suffix": "GB"}])
def test_twins_are_not_joined_through_a_later_record_of_one(later):
    twins = CASES["twins"][:2]
    found = identify_horses(results(*twins, start("Birch", LATER, **BRED | later)))
    names = found.sightings.to_pandas().groupby("horse_no")["horse"].agg(sorted)
    assert sorted(names) == [["Alder"], ["Birch", "Birch"]]


def test_a_bare_name_that_fits_two_horses_joins_neither():
    namesakes = [start("Alder", horse_suffix=suffix, race=suffix, birth_year=2017) for suffix in ("IRE", "USA")]
    assert verdict(*namesakes, start("Alder", LATER)) == (3, 2)


def test_a_merged_horse_keeps_the_id_of_its_first_source():
    rows = [start("Alder", source_id="N1", **BRED), start("Birch", LATER, source_id="H9", country="HK", **BRED)]
    assert identify_horses(results(*rows)).horses["horse_id"].to_pylist() == ["N1"]


def test_decisions_outrank_the_evidence():
    for name, same, expected in (("twins", True, ONE), ("twins", False, TWO), ("renamed on export", False, TWO)):
        rows = CASES[name][:2]
        (match,) = identify_horses(results(*rows)).matches.to_pylist()
        assert verdict(*rows, decisions=[Decision(match["left_key"], match["right_key"], same)]) == expected


def test_a_rejected_pair_is_not_joined_again_through_a_third():
    rows = [start("Alder", f"202{n}-05-02", country=c, **BRED) for n, c in enumerate(["GB", "FR", "USA"])]
    match = identify_horses(results(*rows)).matches.to_pylist()[0]
    found = identify_horses(results(*rows), decisions=[Decision(match["left_key"], match["right_key"], False)])
    horse_of = {row["key"]: row["horse_no"] for row in found.sightings.to_pylist()}
    assert horse_of[match["left_key"]] != horse_of[match["right_key"]]


def linked(catalogue, *runners, decisions=()):
    found = identify_horses(results(*runners or [start("Alder", source_id="A", horse_suffix="IRE", **BRED)]))
    return link_lots(lots(*catalogue), found.sightings, found.horses, decisions)


def outcomes(linked):
    return [(row["horse_id"], row["doubtful"]) for row in linked.links.to_pylist()]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ("A", False)),
        ({"dam": " WINTER GARDEN (GB)", "sex": None}, ("A", False)),
        ({"horse": "First Thought"}, ("A", False)),
        ({"horse": "Alder (IRE)", "sire": None}, ("A", False)),
        ({"birth_year": 2018}, (None, False)),
        ({"sire": "Other Stallion"}, (None, False)),
        ({"dam": "Summer House"}, (None, False)),
        ({"horse": "Alder", "sire": "Other Stallion", "dam": "Summer House"}, (None, False)),
        ({"sex": "male"}, (None, True)),
        ({"sire": None}, (None, True)),
        ({"dam": "Winter Gardens"}, (None, True)),
        ({"horse": "Alder", "sire": None, "dam": None}, (None, True)),
    ],
    ids=str,
)
def test_a_lot_and_a_runner(change, expected):
    assert outcomes(linked([BRED | change])) == [expected]


def test_a_foal_sold_twice_links_twice_but_two_lots_of_one_sale_are_not_one_horse():
    resold = linked([BRED, BRED | {"sale": "spring"}])
    assert outcomes(resold) == [("A", False)] * 2
    assert len(set(resold.links["foal_key"].to_pylist())) == 1
    assert outcomes(linked([BRED, BRED])) == [(None, True)] * 2


def test_a_lot_that_fits_twins_waits_for_the_user():
    twins = [start("Alder", source_id="A", **BRED), start("Birch", position=2, source_id="B", **BRED)]
    waiting = linked([BRED], *twins)
    assert outcomes(waiting) == [(None, True)]
    first, second = (Decision(m["left_key"], m["right_key"], True) for m in waiting.matches.to_pylist())
    settled = [outcomes(linked([BRED], *twins, decisions=[decision]))[0] for decision in (first, second)]
    assert sorted(settled) == [("A", False), ("B", False)]
