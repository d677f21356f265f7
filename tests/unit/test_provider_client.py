import datetime as dt
from dataclasses import replace

import pyarrow as pa
import pytest
from ratings_cases import by_horse, race, results, start
from ratings_provider_server import KEY, serving

from velox_assets.readers.provider_client import ProviderClient, ProviderError
from velox_assets.readers.provider_ratings import read_provider_ratings
from velox_ml.ratings.answers import ANSWERS
from velox_ml.ratings.asking import Foal, is_due
from velox_ml.ratings.pipeline import rate_results
from velox_ml.ratings.rules import ProviderRules, RatingRules

FOALS = [Foal(f"key {n}", None, "Oak", f"Dam {n}", 2018, "male", None, southern=False) for n in range(6)]


@pytest.fixture
def provider():
    with serving() as provider:
        provider.by_dam = {foal.dam: {"starts": n} for n, foal in enumerate(FOALS[:5])}
        yield provider


def ask(provider, key=KEY, **rules):
    """The answers, and the pauses between requests, on a clock that moves only when the client sleeps."""
    pauses = []
    with ProviderClient(ProviderRules(provider.url, **rules), key, pauses.append, lambda: sum(pauses)) as client:
        return client.ask(FOALS), pauses[1:]


def test_every_page_is_read_at_the_allowed_rate(provider):
    answers, pauses = ask(provider, requests_per_s=2)
    assert {key: answer["starts"] for key, answer in answers.items()} == {f"key {n}": n for n in range(5)}
    assert pauses == [0.5, 0.5]


@pytest.mark.parametrize("fault", [500, 503, "hang up", "cut off", "<html>Busy</html>", "[]", '{"horses": [1]}'])
def test_a_passing_fault_is_retried_with_growing_pauses_from_the_same_page(provider, fault):
    provider.faults = [None, fault, fault, fault]
    answers, pauses = ask(provider, requests_per_s=2)
    assert len(answers) == 5
    assert pauses == [0.5, 1, 2, 4, 0.5]
    assert [request["cursor"] for request in provider.requests] == [None, "2", "2", "2", "2", "4"]


def test_the_providers_own_pause_is_honoured(provider):
    provider.faults = [429]
    assert ask(provider)[1][0] == 7


@pytest.mark.parametrize(
    ("key", "faults", "message", "requests"),
    [
        ("the-wrong-key", [], "Check VELOX_PROVIDER_KEY", 1),
        ("broken\nkey", [], "line break", 0),
        (KEY, [500] * 9, "HTTP 500, in 3 tries", 3),
        (KEY, [307], "HTTP 307", 1),
        (KEY, ['{"horses": [], "next": "2"}'] * 9, "never end", 2),
    ],
)
def test_a_lasting_fault_stops_with_a_message_that_never_holds_the_key(provider, key, faults, message, requests):
    provider.faults = list(faults)
    with pytest.raises(ProviderError, match=message) as raised:
        ask(provider, key, retries=2)
    assert key not in str(raised.value)
    assert len(provider.requests) == requests


def test_a_trickle_of_bytes_is_given_up(provider):
    provider.faults = ["trickle"]
    client = ProviderClient(ProviderRules(provider.url, retries=0, timeout_s=0.5), KEY)
    with client, pytest.raises(ProviderError, match=r"too slowly|did not answer \(ReadTimeout"):
        client.ask(FOALS)


def test_answers_about_horses_that_were_not_asked_for_are_dropped(provider):
    provider.faults = ['{"horses": [{"key": "stranger"}, {"key": "key 1"}]}']
    assert list(ask(provider)[0]) == ["key 1"]


def due(today, **facts):
    dates = {name: value if value is True else dt.date.fromisoformat(value) for name, value in facts.items()}
    return is_due(replace(FOALS[0], **dates), dt.date.fromisoformat(today), 1250, 1000)


def test_a_foal_is_asked_about_from_1250_days_and_once_a_month():
    assert [due("2021-09-01"), due("2021-09-02")] == [False, True]
    assert [due("2022-03-03", southern=True), due("2022-03-04", southern=True)] == [False, True]
    assert due("2021-06-04", foaled="2018-01-01")
    assert [due("2022-05-31", last_asked="2022-05-01"), due("2022-06-01", last_asked="2022-05-31")] == [False, True]


def test_asking_stops_1000_days_after_the_last_start_or_after_aging_in():
    assert due("2030-01-01"), "a horse long retired is asked about once"
    assert due("2030-01-01", last_start="2022-01-01", last_asked="2024-09-27")
    assert not due("2030-01-01", last_start="2022-01-01", last_asked="2024-09-28")
    assert [due("2030-01-01", last_asked=day) for day in ("2024-05-29", "2024-05-30")] == [True, False]


def test_a_file_is_read_as_people_save_it_and_bad_rows_are_named(tmp_path):
    path = tmp_path / "answers.csv"
    path.write_text(
        "\ufeffName;Raw rating;Starts;Last start;Average distance;Country\n"
        "Alder;3,5;12;25/06/2021;7f;NZL\nBirch;;0;;;\n"
        "Cedar;high;2;01/02/2021;1200;GB\nElm;1;2;;1200;GB\nALDER;9;12;25/06/2021;7f;NZ\n;1;0;;;\n"
    )
    read = read_provider_ratings(path)
    alder, birch = read.answers
    assert (alder.raw_rating, round(alder.avg_distance_m), alder.country) == (3.5, 1408, "NZ")
    assert (birch.starts, birch.answered_on) == (0, dt.date(2021, 6, 25))
    words = {4: 'raw_rating "high"', 5: "no last_start", 6: "Row 2 gives other", 7: "names no horse"}
    assert [(reject.row, words[reject.row] in reject.reason) for reject in read.rejects] == [(n, True) for n in words]


def test_the_provider_stands_in_only_where_it_knows_more():
    bred = {"sire": "Oak", "birth_year": 2017}
    rows = [*race(range(3, 8)), start("Alder", dam="Ash", **bred), start("Birch", position=2, dam="Bay", **bred)]
    common = bred | {"raw_rating": 4.0, "last_start": dt.date(2021, 1, 1), "country": "GB"}
    answers = [
        common | {"foal_key": "a", "horse": "Alder", "dam": "Ash", "starts": 9, "country": "FR"},
        common | {"foal_key": "b", "horse": "Birch", "dam": "Bay", "starts": 1},
        common | {"foal_key": "c", "horse": "Cedar", "dam": "Cob", "starts": 5, "country": "JPN"},
    ]
    rules = RatingRules(reference_country="GB", weights={"FR": 0.5}, whole_seasons={"GB": (2020,)})
    table = pa.Table.from_pylist(answers, ANSWERS)
    rated = by_horse(rate_results(results(*rows), rules, answers=table))
    assert rated.loc["Alder", ["source", "starts", "rating"]].tolist() == ["provider", 9, 2.0]
    assert rated.loc["Birch", "source"] == "results"
    assert rated.loc["Cedar", "unlabelled_reason"] == "JPN has no country weight"
