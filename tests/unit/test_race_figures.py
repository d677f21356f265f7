import json

import numpy as np
import pytest
from click.testing import CliRunner

from velox_assets.cli.main import velox
from velox_ml.racing.figures import Horse, forecast


def horse(figures, age_days=None, jockeys=None, jockey=None):
    ages = np.zeros(len(figures)) if age_days is None else np.array(age_days, dtype=float)
    return Horse("", np.array(figures, dtype=float), ages, jockeys or [None] * len(figures), jockey)


def chances(model, *horses):
    return forecast([horses], model)[0].chances


def run(*arguments):
    return CliRunner().invoke(velox, ["race", "figures", *map(str, arguments), "--format", "json"])


def test_plain_agrees_with_weighted_draws_from_its_priors():
    past, rng, draws = [[112, 119], [95], []], np.random.default_rng(0), 1_000_000
    means, spread = rng.uniform(0, 120, (draws, 3)), rng.uniform(0, 40, draws)
    weight = np.ones(draws)
    for at, figure in ((at, figure) for at, figures in enumerate(past) for figure in figures):
        weight *= np.exp(-(((figure - means[:, at]) / spread) ** 2) / 2) / spread
    winner = (means + spread[:, None] * rng.normal(size=(draws, 3))).argmax(axis=1)
    assert chances("plain", *map(horse, past)) == pytest.approx(np.bincount(winner, weight) / weight.sum(), abs=0.01)


@pytest.mark.parametrize("model", ["plain", "pooled", "trip"])
@pytest.mark.parametrize("figures", [[], [80], [80, 80, 80], [70, 90]])
def test_equal_horses_have_equal_chances(model, figures):
    assert chances(model, horse(figures), horse(figures)) == pytest.approx([0.5, 0.5])


def test_pooled_favours_recent_form_on_any_scale_and_gives_a_debutant_a_middling_chance():
    def field(scale):
        rising, falling = horse(scale * np.array([90, 70]), [10, 400]), horse(scale * np.array([70, 90]), [10, 400])
        return chances("pooled", rising, horse([]), falling)

    assert field(1)[0] > field(1)[1] > field(1)[2]
    assert field(0.1) == pytest.approx(field(1))


def test_trip_forgives_one_bad_run_more_than_pooled_does():
    field = [horse([90, 91, 55, 89]), horse([84, 80, 83, 79]), horse([82, 70, 84, 81])]
    assert chances("trip", *field)[0] > chances("pooled", *field)[0] + 0.1


def test_trip_favours_the_jockey_who_loses_less():
    riders = ["tidy", "wide"] * 3
    field = [horse([90, 75, 88, 72, 91, 78], jockeys=riders, jockey=jockey) for jockey in riders[:2]]
    assert chances("trip", *field)[0] > 0.55


def test_a_table_reads_the_same_however_it_was_saved(tmp_path):
    (tmp_path / "a.csv").write_text(
        "horse,date,figure\nAb,2020-01-30,80.5\nAb,2020-02-03,90\nCd,2020-01-30,85\nNew,,\n"
    )
    (tmp_path / "b.csv").write_text(
        "\ufeffMy figures\nHorse;Date;Figure\n\nAb;30/01/2020;80,5\nAB.;03/02/2020;90\nCd;30/01/2020;85\nNew;;\n"
    )
    plain, saved = (json.loads(run(tmp_path / name).stdout) for name in ("a.csv", "b.csv"))
    assert plain == saved
    assert {row["horse"] for row in plain} == {"Ab", "Cd", "New"}


@pytest.mark.parametrize(
    ("row", "message"),
    [("Ab,2020-03-01,fast", 'Row 3: figure "fast"'), ("Ab,2020-01-30,70", "than row 2"), ("C,,200", "--model pooled")],
)
def test_a_bad_figure_is_named(tmp_path, row, message):
    (tmp_path / "a.csv").write_text(f"horse,date,figure\nAb,2020-01-30,80\n{row}\n")
    result = run(tmp_path / "a.csv", "--model", "plain")
    assert result.exit_code == 1
    assert message in result.stderr


def test_a_brisnet_card_is_priced_race_by_race_and_plotted(shared, tmp_path):
    card = shared / "pools" / "SAR0607.DRF.gz"
    rows = json.loads(run(card, "--model", "plain").stdout)
    assert len(rows) == 140
    assert np.bincount([int(row["race"]) for row in rows], [row["probability"] for row in rows])[1:] == pytest.approx(
        [1] * 14
    )
    assert len(json.loads(run(card, "--race", "1", "--model", "trip", "--plot", tmp_path / "a.png").stdout)) == 9
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
