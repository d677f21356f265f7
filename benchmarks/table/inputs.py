"""The table's inputs. Each function fills a folder with so many of something, from a seed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from velox_ml.pricing.pools import POOLS
from velox_ml.ratings.simulation import SIX_COUNTRIES, simulate_world

_CARD_RACES, _FIGURE_HORSES, _FIGURES_EACH = 10, 10, 8
_SOLD_CROP, _LOTS_A_START = 2015, 0.0044


def world(folder: str, starts: int, seed: int) -> None:
    """Six countries over eight seasons, and a sale of one crop's horses, so that its lots link and have families."""
    results = simulate_world(starts, seed).in_velox_layout()
    pyarrow.csv.write_csv(results, f"{folder}/results.csv")
    crop = results.filter(pc.field("birth_year") == _SOLD_CROP).group_by(["sire", "dam", "sex"]).aggregate([])
    lots = crop.to_pandas().sort_values("dam").head(round(starts * _LOTS_A_START)).rename(columns=str.title)
    _sold(lots, seed).to_csv(f"{folder}/catalogue.csv", index=False)


def record(folder: str, starts: int, seed: int) -> None:
    """The same results, as the functions take them."""
    pyarrow.parquet.write_table(simulate_world(starts, seed).results, f"{folder}/results.parquet")


def circuit(folder: str, starts: int, seed: int) -> None:
    """One country's results with every column that the race models read, its last races being left as a card.

    The odds, times and running positions are the finishing order with noise: good for timing, and nothing else.
    """
    random = np.random.default_rng(seed)
    runs = simulate_world(starts, seed, countries=SIX_COUNTRIES[:1]).in_velox_layout().to_pandas()
    races = runs.groupby(["date", "course", "race"])
    race, place, count = races.ngroup(), races.cumcount() + 1, len(runs)

    def ranked(noise: float) -> pd.Series:
        return (place + random.normal(0, noise, count)).groupby(race).rank().astype(int)

    def by_race(*choices: str) -> np.ndarray:
        return random.choice(choices, races.ngroups)[race]

    fancy = np.exp(-0.12 * place + random.normal(0, 0.6, count))
    runs = runs.assign(
        number=ranked(1e3),
        draw=ranked(1e3),
        jockey=[f"Jockey {number}" for number in random.integers(60, size=count)],
        trainer=[f"Trainer {number % 40}" for number in runs["horse"].factorize()[0]],
        surface=by_race("turf", "dirt"),
        going=by_race("good", "soft"),
        gear=random.choice(["", "B", "TT", "B1"], count),
        weight_lb=random.integers(113, 134, count),
        body_weight_lb=random.integers(1000, 1200, count),
        official_rating=random.integers(40, 100, count),
        odds=(0.82 * fancy.groupby(race).transform("sum") / fancy).clip(lower=1.1).round(1),
        time_s=(runs["distance_m"] / random.normal(17, 0.2, races.ngroups)[race] + 0.15 * place).round(2),
        running_positions=ranked(5).astype(str) + " " + ranked(3).astype(str) + " " + place.astype(str),
    )
    on_card = race >= races.ngroups - _CARD_RACES
    runs[~on_card].to_csv(f"{folder}/results.csv", index=False)
    card = runs[on_card].assign(race=race - race[on_card].min() + 1, date=runs["date"].max() + pd.Timedelta(days=1))
    card = card.drop_duplicates("horse").drop(columns=["position", "time_s", "running_positions"])
    card.to_csv(f"{folder}/card.csv", index=False)


def figures(folder: str, races: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    horse = np.repeat(np.arange(races * _FIGURE_HORSES), _FIGURES_EACH)
    columns = {
        "race": horse // _FIGURE_HORSES + 1,
        "horse": [f"Horse {number}" for number in horse],
        "date": np.datetime64("2024-06-01") - 25 * (np.arange(len(horse)) % _FIGURES_EACH),
        "figure": random.normal(random.normal(75, 6, horse[-1] + 1)[horse], 8).clip(1, 119).round(),
    }
    pd.DataFrame(columns).to_csv(f"{folder}/figures.csv", index=False)


def tote_card(folder: str, runners: int, seed: int) -> None:
    """A card that differs enough from the public to find bets in every pool."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet(np.full(runners, 2.0))
    chances = shares * random.lognormal(0, 0.35, runners)
    card = pd.DataFrame({"number": np.arange(runners) + 1, "probability": chances / chances.sum()})
    for pool, size in (("win", 2e5), ("place", 1e5), ("show", 5e4)):
        card[f"{pool}_pool"] = np.ceil(size * shares).astype(int)
    exotics = {f"{name}_pool": 100_000 for name, pool in POOLS.items() if pool.legs == 1 < pool.picks}
    card.assign(**exotics).to_csv(f"{folder}/card.csv", index=False)


def catalogue(folder: str, lots: int, seed: int) -> None:
    pages = pd.DataFrame({"Sex": "C", "Sire": "Sire", "Dam": [f"Dam {number}" for number in range(lots)]})
    _sold(pages, seed).to_csv(f"{folder}/catalogue.csv", index=False)


def walks(folder: str, lots: int, seed: int) -> None:
    """The demo's tiny clips, each beside its keypoints."""
    from velox_assets.demo.walks import write_walk

    for hip, trace, own_seed in _lots(lots, seed):
        write_walk(Path(folder, f"Hip {hip}.mp4"), trace=trace, backdrop=hip, seed=own_seed, keypoints="exact")


def photos_and_scans(folder: str, lots: int, seed: int) -> None:
    from velox_assets.demo.photos import write_photo
    from velox_assets.demo.scans import write_scan

    for hip, trace, own_seed in _lots(lots, seed):
        write_photo(Path(folder, f"Hip {hip}.png"), trace, hip, own_seed)
        write_scan(Path(folder, f"Hip {hip}.dcm"), trace, hip % 2, own_seed)


def film(folder: str, seconds: int, seed: int) -> None:
    """Tiny clips, enlarged and joined into ten seconds of 1080p, which are repeated. `video` has no keypoints."""
    from benchmarks.walk_speed import FPS, FRAMES, write_clip, write_repeated

    walks(f"{folder}/parts", 5, seed)
    write_clip(sorted(Path(folder, "parts").glob("*.mp4")), Path(folder, "joined.mp4"), grain=0)
    Path(folder, "video").mkdir()
    write_repeated(Path(folder, "joined.mp4"), seconds * FPS // FRAMES, Path(folder, "video/Hip 1.mp4"))


def _lots(count: int, seed: int) -> list[tuple[int, float, int]]:
    random = np.random.default_rng(seed)
    return [(hip, random.normal(), int(random.integers(2**31))) for hip in range(1, count + 1)]


def _sold(lots: pd.DataFrame, seed: int) -> pd.DataFrame:
    prices = 1000 * np.ceil(np.random.default_rng(seed).lognormal(4, 1, len(lots))).astype(int)
    return lots.assign(Hip=np.arange(len(lots)) + 1, Purchaser="Agent", Price=prices)
