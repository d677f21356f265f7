"""`velox race backtest`, `predict` and `figures`."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import click

from velox_assets.cli.files import CARD, NEW_FILE, dates_option, layout_option, naming, write_csv
from velox_assets.cli.output import format_option, print_table
from velox_assets.cli.session import DATE, open_home, open_runner
from velox_assets.errors import VeloxError
from velox_assets.progress import say
from velox_ml.racing.rules import BEST, DEFAULT_MODELS, FIGURE_MODELS, MODELS

_MODEL = click.Choice(MODELS, case_sensitive=False)
_SCORE_COLUMNS = {
    "model": "",
    "races": "",
    "r2": ".4f",
    **dict.fromkeys(["gain", "gain_low", "gain_high"], "+.4f"),
    "top_pick": ".1%",
    "bets": "",
    **dict.fromkeys(["roi", "roi_low", "roi_high"], "+.1%"),
}


@click.command()
@click.option("--from", "first", required=True, type=DATE, metavar="DATE", help="The first day to predict.")
@click.option("--to", "last", type=DATE, metavar="DATE", help="The last day to predict.")
@click.option("--model", "models", multiple=True, type=_MODEL, help=f"Without it: {', '.join(DEFAULT_MODELS)}.")
@click.option("--country", "countries", multiple=True, help="Learn from, and predict, only this country's races.")
@click.option("--predictions", type=NEW_FILE, metavar="FILE", help="Write every runner's probability to this CSV file.")
@click.option(
    "--threshold",
    type=click.FloatRange(min=0),
    default=1.0,
    show_default=True,
    help="Bet one unit wherever probability times odds is above this.",
)
@click.option("--top-pick", is_flag=True, help="Bet only on each race's likeliest winner.")
@format_option
def backtest(
    first: dt.datetime,
    last: dt.datetime | None,
    models: Sequence[str],
    countries: Sequence[str],
    predictions: Path | None,
    threshold: float,
    top_pick: bool,
    output_format: str,
) -> None:
    """Predict past races, each from earlier days only, and score the models against the public."""
    from velox_assets.defs.racing.backtests import PREDICTION_COLUMNS, run_backtest
    from velox_assets.readers.countries import parse_country
    from velox_assets.storage.race_history import Span
    from velox_ml.racing.scoring import Betting, score

    if last and last < first:
        raise click.BadParameter("it lies before --from.", param_hint="--to")
    try:
        codes = [parse_country(country) for country in countries]
    except ValueError as error:
        raise click.BadParameter(f"it {error}.", param_hint="--country") from None
    end = min(last or dt.datetime.max, dt.datetime.now() + dt.timedelta(days=1)).date() + dt.timedelta(days=1)
    names = list(dict.fromkeys(models or DEFAULT_MODELS))
    tested = run_backtest(open_home(), Span(first.date(), end, codes or None), names)
    scores = {name: score(tested.fields, tested.chances[name], Betting(threshold, top_pick)) for name in names}
    rows = [
        (name, s.races, s.r2.value, *s.gain.with_interval(), s.top_pick.value, s.bets, *s.roi.with_interval())
        for name, s in scores.items()
    ]
    print_table(list(_SCORE_COLUMNS), rows, output_format, _SCORE_COLUMNS)
    if predictions:
        write_csv(predictions, PREDICTION_COLUMNS, tested.predictions())
    if unpriced := len(tested.fields.where(tested.fields.decided & ~tested.fields.priced).races):
        say(f"{unpriced:,} races lack odds for some starter. They are predicted without, and count in no gain or bet.")
    if any(each.bets for each in scores.values()):
        say("Intervals are 95%. Returns are at final odds, which no bettor sees in time, so they are an upper bound.")


@click.command()
@click.argument("card", type=CARD)
@click.option(
    "--model", type=_MODEL, default=BEST, help="Without it: best, or best_no_odds where the card has no odds."
)
@layout_option
@dates_option
@format_option
def predict(card: Path, model: str, layout: str | None, dates: Any, output_format: str) -> None:
    """Give each runner its chance of winning.

    CARD is one day's runners in a layout of results, without the outcome. Mark a scratched runner SCR under
    position or odds. The first card trains the race model, and `velox update` keeps it fresh from then on.
    """
    from velox_assets.defs.racing.cards import Price, price_card
    from velox_assets.readers.layouts import load_layout
    from velox_assets.readers.race_cards import read_card
    from velox_assets.readers.result_fields import RESULTS

    chosen = load_layout(layout, RESULTS) if layout else None
    with naming(card):
        read = read_card(card, chosen, dates)
    home = open_home()

    def train() -> None:
        with open_runner(home) as runner:
            runner.run_due(["train_race"])

    prices = price_card(home, read.runners, model, train)
    columns = [each.name for each in fields(Price)]
    if len({(price.course, price.race) for price in prices}) == 1:
        columns = columns[: columns.index("race")]
    print_table(columns, [astuple(price)[: len(columns)] for price in prices], output_format, {"probability": ".1%"})
    if read.scratched:
        say(f"Scratched, and left out: {', '.join(read.scratched)}.")


@click.command()
@click.argument("file", type=CARD)
@click.option("--model", type=click.Choice(FIGURE_MODELS, case_sensitive=False), default="pooled", show_default=True)
@click.option("--race", help="Only this race of the file.")
@click.option("--plot", type=NEW_FILE, metavar="PNG", help="Draw each horse's distribution.")
@dates_option
@format_option
def figures(file: Path, model: str, race: str | None, plot: Path | None, dates: Any, output_format: str) -> None:
    """Turn past speed figures into chances of winning. Needs no database.

    FILE has the columns horse, date and figure, with a row for each past run, or is a Brisnet single-file card.
    """
    from velox_assets.readers.race_figures import read_figures
    from velox_ml.racing.figures import OutOfScale, forecast

    with naming(file):
        whole = read_figures(file, dates)
        if race is not None and race not in whole:
            raise VeloxError(
                f"There is no race {race}. Its races are: {', '.join(filter(None, whole)) or 'unnumbered'}."
            )
        races = whole if race is None else {race: whole[race]}
        try:
            forecasts = forecast(list(races.values()), model, list(whole.values()))
        except OutOfScale as error:
            raise VeloxError(f"{error} Use --model pooled, which takes any scale.") from None
    if plot:
        from velox_assets.reports.race_figures import MOST_RACES, plot_figures

        if len(races) > MOST_RACES:
            raise VeloxError(f"One plot takes {MOST_RACES} races, and {file} has {len(races)}. Choose one with --race.")
        with naming(plot):
            plot_figures(races, forecasts, model, plot)
    columns = ["horse", "probability", "race"][: 2 + (len(races) > 1)]
    rows = [
        (horses[at].name, float(each.chances[at]), name)[: len(columns)]
        for (name, horses), each in zip(races.items(), forecasts, strict=True)
        for at in (-each.chances).argsort(kind="stable")
    ]
    print_table(columns, rows, output_format, {"probability": ".1%"})
