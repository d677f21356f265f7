"""The stud as the files that a user would have. Its hidden values are in none of them."""

import datetime as dt
import json
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from velox_assets.demo.stud import CURRENT_SALE, SIZES, Stud, simulate
from velox_assets.demo.walks import write_walk
from velox_assets.progress import progress

_POSE_CLIPS = 60


@dataclass(frozen=True)
class Recipe:
    size: str
    signal: float
    seed: int


@dataclass(frozen=True)
class SaleFiles:
    name: str
    date: dt.date
    catalogue: Path
    walks: Path


@dataclass(frozen=True)
class StudFiles:
    folder: Path

    @property
    def results(self) -> Path:
        return self.folder / "results"

    @property
    def pose_examples(self) -> Path:
        """Walks of horses in no sale, each beside its exact keypoints."""
        return self.folder / "pose"

    def recipe(self) -> Recipe | None:
        """What the files were written from; None until all of them have been."""
        return Recipe(**self._contents()["recipe"]) if (self.folder / "stud.json").exists() else None

    def sales(self) -> list[SaleFiles]:
        return [self._sale(name, dt.date.fromisoformat(day)) for name, day in self._contents()["sales"].items()]

    def write(self, recipe: Recipe, today: dt.date) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        stud = simulate(SIZES[recipe.size], recipe.signal, recipe.seed, today)
        self.results.mkdir(parents=True)
        for (country, year), races in stud.results.groupby(["country", stud.results["date"].dt.year]):
            races.to_csv(self.results / f"{country}-{year}.csv", index=False)
        for sale in stud.sales:
            files = self._sale(sale.name, sale.date)
            files.walks.mkdir(parents=True)
            sale.catalogue().to_csv(files.catalogue, index=False)
        self.pose_examples.mkdir()
        walks = self._walks(stud, np.random.default_rng([recipe.seed, 1]))
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            list(progress(pool.map(_film, walks, chunksize=20), "Rendering walks", total=len(walks), unit="clip"))
        contents = {"recipe": asdict(recipe), "sales": {sale.name: str(sale.date) for sale in stud.sales}}
        (self.folder / "stud.json").write_text(json.dumps(contents, indent=2))

    def _walks(self, stud: Stud, rng: np.random.Generator) -> list[dict[str, Any]]:
        walks = [
            {
                "video": self.pose_examples / f"example {n}.mp4",
                "trace": trace,
                "backdrop": n,
                "keypoints": "exact",
            }
            for n, trace in enumerate(np.linspace(-2.5, 2.5, _POSE_CLIPS))
        ]
        for sale in stud.sales:
            # Past sales bring their keypoints, as an archive may. DeepLabCut finds the current sale's.
            keypoints = "none" if sale.name == CURRENT_SALE else "tracked"
            folder = self._sale(sale.name, sale.date).walks
            walks += [
                {
                    "video": folder / f"Hip {lot.hip}.mp4",
                    "trace": lot.trace,
                    "backdrop": lot.backdrop,
                    "keypoints": keypoints,
                }
                for lot in sale.lots.itertuples()
            ]
        return [walk | {"seed": int(rng.integers(2**31))} for walk in walks]

    def _sale(self, name: str, date: dt.date) -> SaleFiles:
        return SaleFiles(name, date, self.folder / name / "catalogue.csv", self.folder / name / "walks")

    def _contents(self) -> dict[str, Any]:
        return json.loads((self.folder / "stud.json").read_text())


def _film(walk: dict[str, Any]) -> None:
    write_walk(**walk)
