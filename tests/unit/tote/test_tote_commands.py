"""`race price`, `stake` and `totes`, which need no database."""

import datetime as dt
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
import tote_reference as reference
from conftest import Velox

PLAIN = "number,probability,win_pool\n1,0.5,3000\n2,0.3,4500\n3,0.2,2500\n"
STAKE = ("--bankroll", "10,000", "--trust", "1")


@pytest.fixture
def velox(tmp_path):
    yield Velox(tmp_path / "home")
    assert not (tmp_path / "home").exists()


@pytest.fixture
def write(tmp_path):
    def write(text, name="card.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def test_prices_are_printed_likeliest_first(velox, write):
    rows = velox.table("race", "price", write(PLAIN), "--pool", "Forecast", "--exponents", "1,1")
    expected = reference.enumerated({"1": 0.5, "2": 0.3, "3": 0.2}, "exacta", 1, 1)
    assert {row["combination"]: row["probability"] for row in rows} == pytest.approx(expected)
    assert rows[0] == {"combination": "1-2", "probability": pytest.approx(0.3)}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffRace 4\r\n\r\nNo.;Name;PROBABILITY;Win Pool\r\n01;A;0,5;3.000\r\n\r\n2;B;0,3;4.500\r\n3;C;0,2;2.500\r\n",
        'Number,Prob,Win pool ($)\n3.0,20%,"$2,500"\n1.0,50%,"$3,000"\n2.0,30%,"$4,500"\nTotal,100%,"$10,000"\n',
        "number\tprobability\twin_pool\n1\t50\t3000\n2\t30\t4500\n3\t20\t2500",
        "number,probability,win_pool\n1,0.4,3000\n2,0.24,4500\n3,0.16,2500\n4,SCR,900\n",
        "number,probability,win_pool,scratched\n1,0.4,3000,\n2,0.24,4500,no\n3,0.16,2500,\n4,0.2,900,yes\n",
        "number,probability,win_pool\n1,0.5,3000\n2,0.3,4500\n3,0.2,2500\n4,,\n5,0,0\n",
        "number,probability,win_pool\n1,0.3,3000\n1a,0.2,\n2,0.3,4500\n3,0.2,2500\n",
        "number,probability,win_pool,entry\n1,0.3,3000,x\n9,0.2,,x\n2,0.3,4500,\n3,0.2,2500,\n",
    ],
)
def test_a_card_as_people_save_it_gives_the_same_stakes(velox, write, text):
    plain = velox.table("race", "stake", write(PLAIN), *STAKE)
    assert [row["combination"] for row in plain] == ["1"]
    assert velox.table("race", "stake", write(text), *STAKE) == [pytest.approx(row) for row in plain]


def test_a_workbook_with_the_trust_of_predict(velox, write, tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["number", "probability", "trust", "win_pool"],
        [1, 0.5, 0.8, 3000],
        [2, 0.3, 0.8, 4500],
        [3, 0.2, 0.8, 2500],
    ]:
        book.active.append(row)
    book.save(tmp_path / "card.xlsx")
    given = velox.table("race", "stake", write(PLAIN), "--bankroll", 10_000, "--trust", "80%")
    assert velox.table("race", "stake", tmp_path / "card.xlsx", "--bankroll", 10_000) == given != []
    assert "--trust" in velox("race", "stake", write(PLAIN), "--bankroll", 10_000, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN.replace("0.5", "0.7"), "add up to 1.2"),
        (PLAIN.replace("0.2", ""), "add up to 0.8"),
        (PLAIN.replace("0.3", "high"), 'Row 3: probability "high"'),
        (PLAIN.replace("3,0.2", "2,0.2"), "Row 4: runner 2 is in the race twice"),
        (PLAIN.replace("4500", ""), "Row 3: win_pool is empty"),
        (PLAIN.replace("4500", "-1"), "below zero"),
        ("number,probability,win_pool\n1,0.6,1.5\n2,0.3,2.5\n3,0.1,9\n", "holds odds"),
        (PLAIN.replace("win_pool", "morning_line"), "no column win_pool"),
        ("number,probability,win_pool\n1,0.3,3000\n1A,0.2,3000\n2,0.5,4500\n", "one row only"),
        ("number,probability,win_pool,exacta_pool\n1,0.5,3000,10\n2,0.5,4500,20\n", "takes one figure"),
        ("number,probability,win_pool,time\n1,0.5,3000,2020-01-01 14:00\n2,0.5,4500,2020-01-01 14:00\n", "stale"),
        ("race,number,probability,win_pool\n1,1,0.5,1\n1,2,0.5,1\n2,1,0.5,1\n2,2,0.5,1\n", "--race"),
    ],
)
def test_a_card_that_cannot_be_trusted_is_refused_with_its_cure(velox, write, text, message):
    assert message in velox("race", "stake", write(text), *STAKE, status=1).stderr


def test_the_published_peak_comes_through_the_command(velox, write):
    card = write("number,probability,win_pool\n1,0.06,4150\n2,0.94,95850\n")
    terms = ("--trust", 1, "--takeout", "17%", "--breakage", 0, "--kelly", "1/2")
    (bet,) = velox.table("race", "stake", card, "--bankroll", 1e9, *terms)
    assert (bet["stake"], round(bet["expected_profit"], 1)) == (416, 39.6)


def test_a_card_comes_through_a_pipe(velox, write):
    command = ["race", "price", "--pool", "exacta", "--format", "csv"]
    program = [Path(sys.executable).with_name("velox"), *command, "-"]
    piped = subprocess.run(program, input=PLAIN, capture_output=True, text=True, check=True)
    assert piped.stdout == velox(*command, write(PLAIN)).stdout


def test_a_runner_that_predict_left_out_is_scratched_from_the_pools(velox, write):
    pools = write("pool,combination,amount\nwin,1,3000\nwin,2,4500\nwin,3,2500\nwin,4,900\n", "pools.csv")
    command = ("race", "stake", write("number,probability\n1,0.5\n2,0.3\n3,0.2\n", "p.csv"), *STAKE, "--pools", pools)
    assert "not on the card" in velox(*command, status=1).stderr
    assert "no runner 5" in velox(*command, "--scratch", "4,5", status=1).stderr
    assert velox.table(*command, "--scratch", 4) == velox.table("race", "stake", write(PLAIN), *STAKE)


def test_legs_are_never_taken_from_another_course_or_across_a_missing_race(velox, write):
    races = [("Ayr", 1), ("Ayr", 2), ("Ayr", 4), ("York", 5)]
    rows = [
        f"{course},{race},{race}{last},{chance}" for course, race in races for last, chance in enumerate([0.6, 0.4])
    ]
    command = ("race", "price", write("\n".join(["course,race,number,probability", *rows])), "--pool", "double")
    assert "--course" in velox(*command, "--race", 4, status=1).stderr
    assert "2 in a row" in velox(*command, "--course", "ayr", "--race", 2, status=1).stderr
    assert velox.table(*command, "--course", "ayr", "--race", "R1")[0]["combination"] == "10-20"


def test_no_edge_prints_no_bet(velox, write):
    done = velox("race", "stake", write(PLAIN), "--bankroll", 1000, "--trust", 0, "--format", "csv")
    assert done.stdout == "pool,combination,stake,expected_profit\n"
    assert "No bet" in done.stderr


def test_the_legs_of_a_double_are_taken_in_the_order_of_their_numbers(velox, write):
    card = write(
        "race,number,probability,win_pool,double_pool\nR10,1,0.9,90,\n,2,0.1,10,\n9,5,0.6,60,1000\n,6,0.4,40,\n"
    )
    assert velox.table("race", "price", card, "--pool", "double", "--top", 1)[0]["combination"] == "5-1"
    assert velox.table("race", "stake", card, *STAKE, "--pool", "double") == []
    assert len(velox.table("race", "stake", card, *STAKE, "--pool", "double", "--carryover", 2000)) == 4


def test_snapshots_must_be_fresh_and_a_tote_with_late_money_uses_them(velox, write):
    now = dt.datetime.now(dt.UTC)
    rows = [
        f"win,{number},{(now - dt.timedelta(minutes=age)).isoformat()},{amount}"
        for age, amounts in ((4, (1000, 4000, 2200)), (1, (3000, 4500, 2500)))
        for number, amount in enumerate(amounts, 1)
    ]
    live = ("--pools", write("\n".join(["pool,combination,time,amount", *rows]), "live.csv"))
    card, tote = (
        write(PLAIN),
        'extends = "north_america"\n[late_money]\nminutes = 2\ngrowth = 1\npresent = 0\nrecent = 1',
    )
    assert velox.table("race", "stake", card, *STAKE, *live) == velox.table("race", "stake", card, *STAKE)
    # The money is pouring onto number 1, which takes its edge away.
    late = velox.table("race", "stake", card, *STAKE, *live, "--tote", write(tote, "late.toml"))
    assert "1" not in [row["combination"] for row in late]
    assert "stale" in velox("race", "stake", card, *STAKE, *live, "--max-age", 0.5, status=1).stderr


def test_a_tote_file_changes_only_what_it_names(velox, write):
    tote = write('extends = "hong_kong"\n[all]\nminimum_bet = 20\n[pools.win]\ntakeout = 0.15\n', "mine.toml")
    rules = {row["pool"]: (row["takeout"], row["minimum_bet"]) for row in velox.table("race", "totes", tote)}
    assert (rules["win"], rules["trifecta"]) == ((0.15, 20), (0.25, 20))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[pools.win]\ntakeout = 17.5", "such as 0.175"),
        ("[pools.win]\ntakeout = 0.1\ntake = 1", "no rule take"),
        ("[pools.swinger]\ntakeout = 0.1", "no pool"),
        ('extends = "mine.toml"', "extends itself"),
        ("takeout = 0.1", "no key takeout"),
    ],
)
def test_a_wrong_tote_file_is_refused(velox, write, text, message):
    assert message in velox("race", "totes", write(text, "mine.toml"), status=1).stderr


def test_output_is_utf8_whatever_the_local_code_page(velox, write):
    runs = write("horse,date,figure\n金鎗六十,2024-01-05,90\nAlder,2024-01-05,80\n")
    done = velox.process("race", "figures", runs, "--format", "csv", env={"PYTHONIOENCODING": "cp1252"})
    assert done.stdout.splitlines()[1].startswith("金鎗六十,")
