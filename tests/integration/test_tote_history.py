"""Dividends and pools through the real import, and the backtests and fits that read them."""

import csv
import datetime as dt

import pandas as pd
import pytest

from benchmarks import tote_real
from velox_ml.pricing.backtest import backtest, follow_the_public
from velox_ml.pricing.history import past_races
from velox_ml.pricing.returns import summarise
from velox_ml.pricing.rules import load_tote
from velox_ml.pricing.simulation import simulate_tote
from velox_ml.pricing.staking import Policy

RACE = "date,country,course,race"
DIVIDENDS = f"{RACE},pool,combination,dividend"


@pytest.fixture
def velox(one_home):
    one_home.home.db.execute(
        """truncate landing.files, records.results, records.races, records.dividends, records.replaced_dividends,
           records.pools cascade"""
    )
    return one_home


def held(velox, table="dividends"):
    return [
        tuple(row)
        for row in velox.home.db.rows(f"select pool, combination, dividend from records.{table} order by 1, 2")
    ]


def test_dividends_are_read_as_written_and_a_correction_keeps_the_old_version(velox, write):
    rows = [
        "WIN;07;$64.50",
        "Quinella;11/7;321,5",
        "QIN;7-11;321.5",
        "Trio;;Refund",
        "tierce;7-Nov;10",
        "exacta;7-11;50",
    ]
    rows += ["exacta;7-11;60", "swinger;7-11;30"]
    first = write(
        "first.csv",
        "Date;Country;Track;Race;Pool;Combination;Dividend",
        *(f"31/01/2024;HK;Sha Tin;R1;{row}" for row in rows),
    )
    velox("import", "dividends", first, "--per", 10, status=3)
    assert held(velox) == [("quinella", "7-11", 32.15), ("trio", "", 1), ("win", "7", 6.45)]
    assert [row["row"] for row in velox.table("rejects")] == [6, 7, 8, 9]
    second = write(
        "second.csv", DIVIDENDS, "2024-01-31,HK,SHA TIN,1,win,7,6.5", "2024-01-31,HK,Sha Tin,1,quinella,7-11,32.15"
    )
    assert "1 corrected, 1 unchanged" in velox("import", "dividends", second).stderr
    assert held(velox)[-1] == ("win", "7", 6.5)
    assert held(velox, "replaced_dividends") == [("win", "7", 6.45)]


def test_dividends_for_a_ticket_of_ten_and_shrinking_pools_are_set_aside(velox, write):
    tens = write("tens.csv", DIVIDENDS, *(f"2024-01-31,HK,Sha Tin,{race},win,1,55" for race in range(1, 25)))
    assert "--per 10" in velox("import", "dividends", tens, status=1).stderr
    odds = (f"2024-01-31,HK,Sha Tin,1,win,1,14:{minute:02},{90 - minute}" for minute in range(30))
    done = velox("import", "pools", write("odds.csv", f"{RACE},pool,combination,time,amount", *odds), status=1)
    assert "less than at the time before" in done.stderr
    assert velox.home.db.value("select (select count(*) from records.pools) + count(*) from records.dividends") == 0


def test_a_backtest_pays_dead_heats_and_lowers_dividends_only_where_it_knows_the_pool(velox, write, tmp_path):
    day = "2024-01-31,USA,Fenwick"
    runners = [(1, "1=", 1, 4), (1, "1=", 2, 2), (1, 3, 3, 2), (2, "1=", 1, 4), (2, "1=", 2, 2), (2, 3, 3, 2)]
    results = (f"{day},{race},{place},H{race}{number},{number},{odds}" for race, place, number, odds in runners)
    velox("import", "results", write("results.csv", f"{RACE},position,horse,number,odds", *results))
    # The second race lacks its dead heat's other row.
    velox(
        "import",
        "dividends",
        write("d.csv", DIVIDENDS, f"{day},1,win,1,2.0", f"{day},1,win,2,1.5", f"{day},2,win,2,1.5"),
    )
    cards = (f"{day},{race},{number},{chance}" for race in (1, 2) for number, chance in ((1, 0.6), (2, 0.2), (3, 0.2)))
    command = ["race", "bets", write("p.csv", f"{RACE},number,probability", *cards), "--trust", 1, "--cap", 100]
    command += ["--takeout", 0.2, "--breakage", 0]
    done = velox(*command)
    assert "1 win" in done.stderr
    assert "no pool size was imported" in done.stderr
    row = velox.table(*command)[0]
    assert (row["races"], row["staked"], row["profit"], row["pool_sizes"]) == (1, 100, 100, "none")
    velox("import", "pools", write("pools.csv", f"{RACE},pool,amount", f"{day},1,win,10000"))
    row = velox.table(*command, "--ledger", tmp_path / "ledger.csv", "--plot", tmp_path / "plot.png")[0]
    # Those dividends put 1,600 and 3,200 on the winners. With our 100, a profit of 3,180 is halved.
    assert (row["profit"], row["pool_sizes"]) == (pytest.approx(100 * 1590 / 1700), "imported")
    (bet,) = csv.DictReader((tmp_path / "ledger.csv").read_text().splitlines())
    assert (bet["outcome"], float(bet["bankroll"])) == ("won", pytest.approx(100_000 + row["profit"]))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_doubles_are_bet_and_settled_where_the_tote_has_them(velox, write):
    day, runners = "2024-01-31,USA,Fenwick", [(race, number) for race in (9, 10) for number in (1, 2)]
    results = (f"{day},{race},{number},H{race}{number},{number},1.6" for race, number in runners)
    velox("import", "results", write("results.csv", f"{RACE},position,horse,number,odds", *results))
    velox("import", "dividends", write("d.csv", DIVIDENDS, f"{day},10,Daily Double,1/1,3.0"))
    cards = (f"{day},{race},{number},{0.8 if number == 1 else 0.2}" for race, number in runners)
    command = ["race", "bets", write("p.csv", f"{RACE},number,probability", *cards), "--trust", 1, "--cap", 100]
    row = velox.table(*command)[0]
    assert (row["pool"], row["staked"], row["profit"]) == ("double", 100, 200)
    backed = 0.8**0.2 / (0.8**0.2 + 0.2**0.2)
    assert row["promised"] == pytest.approx(0.64 * (0.78 / backed**2 - 0.05) - 1)
    assert "no rules for them: double" in velox(*command, "--tote", "hong_kong", status=1).stderr
    assert "no double pool" in velox(*command, "--tote", "hong_kong", "--pool", "double", status=1).stderr


def test_fit_writes_a_tote_that_knows_the_simulated_late_money(velox, write, tmp_path):
    results, pools, cards = [], [], []
    for race in simulate_tote(80, seed=2):
        key = f"{race.date},USA,Simulated,{race.race}"
        for number, place, chance in zip(race.card.numbers, race.positions, race.card.probabilities, strict=True):
            results.append(f"{key},{place:.0f},H{race.date}{race.race}-{number},{number}")
            cards.append(f"{key},{number},{chance}")
            pools += [
                f"{key},win,{number},{each.taken:%H:%M},{each.money.shown[number]}" for each in race.snapshots["win"]
            ]
    velox("import", "results", write("results.csv", f"{RACE},position,horse,number", *results))
    velox("import", "pools", write("pools.csv", f"{RACE},pool,combination,time,amount", *pools))
    command = ("race", "fit", write("p.csv", f"{RACE},number,probability", *cards), "--out")
    figures = {row["figure"]: row["value"] for row in velox.table(*command, tmp_path / "fitted.toml")}
    assert figures["late_growth"] == pytest.approx(0.35 / 0.65, rel=0.2)
    assert load_tote(tmp_path / "fitted.toml").late_money.card == pytest.approx(figures["late_card"], abs=1e-4)
    own = write("own.toml", 'extends = "hong_kong"', "[all]", "rebate = 0.05")
    assert "rules of its own" in velox(*command, own, status=1).stderr


@pytest.fixture(scope="module")
def america(shared):
    return tote_real.america(shared / "pools" / "win_place_show_2019.csv.gz")


def test_fitted_exponents_beat_plain_harville_on_later_real_races(shared, america):
    hong_kong = tote_real.hong_kong(shared / "results" / "hong_kong_2016_2024.csv.gz")
    for races, test_from in ((hong_kong, tote_real.HONG_KONG_TEST_FROM), (america, tote_real.AMERICA_TEST_FROM)):
        _, _, gain, error, _ = tote_real.held_out_gain(races, test_from)
        assert gain > 3 * error


def test_the_real_morning_line_earns_no_trust_and_promises_nothing(america):
    ledger = backtest(america, load_tote(), Policy(10_000, 1), start=dt.date(2019, 3, 22))
    assert ledger.offered["show"] > 300
    assert max(ledger.trusts) < 0.05
    assert not ledger.entries


def test_following_the_public_loses_about_the_takeout_on_real_dividends(shared):
    runs, paid = (
        pd.read_csv(shared / "results" / f"hong_kong{name}_2016_2024.csv.gz", dtype=str).query("date >= '2023-08'")
        for name in ("", "_dividends")
    )
    starters = [
        (run.date + run.race, dt.date.fromisoformat(run.date), run.course, run.race, run.number, place, float(run.odds))
        for run in runs.dropna(subset="odds").itertuples()
        for place in [int(run.position.rstrip("=")) if run.position[0].isdigit() else None]
    ]
    dividends = [(row.date + row.race, row.pool, row.combination, float(row.dividend)) for row in paid.itertuples()]
    ledger = follow_the_public(past_races(starters, None, dividends), load_tote("hong_kong"), pools=["win", "quinella"])
    win, quinella, _ = summarise(ledger)
    assert win.roi == pytest.approx(-0.175, abs=0.003)
    assert quinella.roi == pytest.approx(-0.175, abs=0.02)
