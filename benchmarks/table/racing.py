"""Rows of race models and of the tote."""

from pathlib import Path

from benchmarks.table.bench import Bench, Place
from benchmarks.table.processes import apart
from benchmarks.table.rows import Measure, Row, asset, command, counted, function

_STARTS, _FIGURE_RACES, _LOGIT_RACES = (5_000, 100_000), (1, 100), (200, 8_000)
_PRICED, _STAKED, _BANKROLL = (8, 24), (8, 16), 100_000
_CIRCUIT = counted(_STARTS, "starts")
_FIGURES = ("1 race", "100 races")
_LAST_SEASON = "2019-01-01"


def _circuit(bench: Bench) -> Path:
    return bench.input("circuit", bench.pick(_STARTS))


def _home(bench: Bench) -> Place:
    return bench.place("circuit", lambda place: place.run("import", "results", _circuit(bench) / "results.csv"))


def _predict(bench: Bench) -> list[object]:
    return ["race", "predict", _circuit(bench) / "card.csv"]


def _figures(bench: Bench) -> Path:
    return bench.input("figures", bench.pick(_FIGURE_RACES)) / "figures.csv"


def _card(bench: Bench, runners: tuple[int, int]) -> Path:
    return bench.input("tote_card", bench.pick(runners)) / "card.csv"


def _logit(bench: Bench) -> list[int]:
    return [bench.pick(_LOGIT_RACES), bench.seed]


def _pymc(bench: Bench) -> Measure:
    file = _figures(bench)
    return lambda: apart("calls.figures.in_pymc", file, python=bench.pymc_python)


_FIRST_CARD = command("race predict: the first card, which trains", _CIRCUIT, _home, _predict)
_LOGIT = function("fit_logit", counted(_LOGIT_RACES, "races"), "calls.logit.ours", _logit)
_PLAIN = function("figures.plain", _FIGURES, "calls.figures.ours", lambda bench: [_figures(bench)])
_PRICE = function(
    "price: superfectas", counted(_PRICED, "runners"), "calls.pools.superfectas", lambda b: [_card(b, _PRICED)]
)

ROWS = [
    command("race backtest: the last season", _CIRCUIT, _home, lambda _: ["race", "backtest", "--from", _LAST_SEASON]),
    _FIRST_CARD,
    asset("the race model", "train_race", _home, _FIRST_CARD),
    command("race predict: a later card of 10 races", _CIRCUIT, _home, _predict, after=_FIRST_CARD.name),
    _LOGIT,
    function("the same in statsmodels", (_LOGIT.inputs[0], None), "calls.logit.in_statsmodels", _logit, peer_of=_LOGIT),
    command("race figures", _FIGURES, _home, lambda bench: ["race", "figures", _figures(bench)]),
    _PLAIN,
    Row("the same in PyMC", "peer", (_FIGURES[0], None), _pymc, peer_of=_PLAIN.name),
    command(
        "race price: superfectas",
        _PRICE.inputs,
        _home,
        lambda b: ["race", "price", _card(b, _PRICED), "--pool=superfecta"],
    ),
    _PRICE,
    function(
        "the same over every order, in loops",
        (_PRICE.inputs[0], None),
        "calls.pools.in_loops",
        lambda bench: [_card(bench, _PRICED)],
        peer_of=_PRICE,
    ),
    command(
        "race stake: every pool",
        counted(_STAKED, "runners"),
        _home,
        lambda bench: ["race", "stake", _card(bench, _STAKED), f"--bankroll={_BANKROLL}", "--trust=1"],
    ),
    function("stake", counted(_STAKED, "runners"), "calls.pools.ticket", lambda b: [_card(b, _STAKED), _BANKROLL]),
]
