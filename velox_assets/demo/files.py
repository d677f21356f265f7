"""The stud as the files that a user would have. Its hidden values are in none of them."""

import datetime as dt
import hashlib
import json
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from velox_assets.demo.photos import write_photo
from velox_assets.demo.scans import write_scan
from velox_assets.demo.stud import CURRENT_SALE, SIZES, Stud, simulate
from velox_assets.demo.walks import write_walk
from velox_assets.progress import progress

_POSE_CLIPS = 60


@dataclass(frozen=True)
class Recipe:
    size: str
    signal: float
    seed: int
    months: int = 0


@dataclass(frozen=True)
class SaleFiles:
    name: str
    date: dt.date
    catalogue: Path

    @property
    def media(self) -> list[Path]:
        """A folder for each medium."""
        return sorted(path for path in self.catalogue.parent.iterdir() if path.is_dir())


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
            files.catalogue.parent.mkdir()
            sale.catalogue().to_csv(files.catalogue, index=False)
        takes = self._takes(stud, np.random.default_rng([recipe.seed, 1]))
        with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
            rendered = pool.map(_render, takes, chunksize=20)
            hashes = list(progress(rendered, "Rendering media", total=len(takes), unit="file"))
        sales = {sale.name: str(sale.date) for sale in stud.sales}
        (self.folder / "stud.json").write_text(json.dumps({"recipe": asdict(recipe), "sales": sales, "hashes": hashes}))

    def hashes(self) -> list[str]:
        """Of every take, as it was rendered."""
        return list(self._contents().get("hashes", []))

    def _takes(self, stud: Stud, rng: np.random.Generator) -> list[partial[None]]:
        takes = [
            partial(write_walk, self.pose_examples / f"example {n}.mp4", trace=trace, backdrop=n, keypoints="exact")
            for n, trace in enumerate(np.linspace(-2.5, 2.5, _POSE_CLIPS))
        ]
        for sale in stud.sales:
            folder = self.folder / sale.name
            # Past sales bring their keypoints, as an archive may. DeepLabCut finds the current sale's.
            walk = partial(write_walk, keypoints="none" if sale.name == CURRENT_SALE else "tracked")
            for lot in sale.lots.itertuples():
                for name in (f"Hip {lot.hip}", f"Hip {lot.hip} (2)")[: lot.walks]:
                    takes.append(partial(walk, folder / f"walks/{name}.mp4", trace=lot.trace, backdrop=lot.backdrop))
                if lot.photos:
                    takes.append(
                        partial(write_photo, folder / f"photos/Hip {lot.hip}.png", lot.photo_trace, lot.backdrop)
                    )
                if lot.scans:
                    takes.append(partial(write_scan, folder / f"scans/Hip {lot.hip}.dcm", lot.scan_trace, lot.heart))
        return [partial(take, seed=int(rng.integers(2**31))) for take in takes]

    def _sale(self, name: str, date: dt.date) -> SaleFiles:
        return SaleFiles(name, date, self.folder / name / "catalogue.csv")

    def _contents(self) -> dict[str, Any]:
        return json.loads((self.folder / "stud.json").read_text())


def _render(take: partial[None]) -> str:
    path = take.args[0]
    path.parent.mkdir(exist_ok=True)
    take()
    return hashlib.sha256(path.read_bytes()).hexdigest()
