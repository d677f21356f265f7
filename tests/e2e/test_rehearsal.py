"""Real walks paired at random with real careers. There is nothing to learn, and the gate must see that."""

import numpy as np
import pandas as pd

# The one crop whose seasons at two, three and four all end within the New Zealand files.
CROP = 2015


def test_training_runs_to_its_end_and_the_gate_refuses(velox, shared, tmp_path):
    velox("import", "results", shared / "results/new_zealand_2018_2021.tar.gz")
    velox("update")
    table = pd.DataFrame(velox.table("models", "table", "pedigree"))
    assert table["label"].value_counts()["elite"] == table["label"].value_counts()["non_elite"] > 100

    rng = np.random.default_rng(0)
    videos = sorted((shared / "walk/auburn").glob("*.mp4"))
    tracks = [
        path for path in sorted((shared / "tracks/auburn").iterdir()) if path.stem not in {v.stem for v in videos}
    ]
    horses = pd.DataFrame(velox.table("ratings")).query("birth_year == @CROP and label.notna()")
    # Far more elite horses than a sale has, so that the refusal rests on the test and not on their count.
    elite = horses.query("label == 'elite'").head(45)
    others = horses.query("label == 'non_elite'").sample(len(videos) + len(tracks) - len(elite), random_state=rng)
    parents = velox.home.db.frame("select distinct on (horse) horse, sire, dam from records.results order by horse")
    lots = pd.concat([elite, others]).merge(parents, on="horse").sample(frac=1, random_state=rng)
    lots = lots.assign(hip=np.arange(1, len(lots) + 1), file=[path.name for path in (*videos, *tracks)], fps=15)
    lots[["hip", "sex", "sire", "dam"]].to_csv(tmp_path / "catalogue.csv", index=False)
    lots[["file", "hip", "fps"]].to_csv(tmp_path / "manifest.csv", index=False)

    sale = ["--sale", "rehearsal"]
    velox("import", "catalogue", tmp_path / "catalogue.csv", *sale, "--date", "2017-01-30", "--born", CROP)
    walks = [shared / "walk/auburn", *tracks, "--manifest", tmp_path / "manifest.csv", "--taken", "2017-01-30"]
    velox("import", "media", *walks, *sale)
    assert "did not beat chance" in velox("update").stderr

    trained = [(row["predictor"], row["alias"]) for row in velox.table("models", "list")]
    assert trained == [("biomechanics", None), ("distance", None), ("pedigree", None)]
    needs = {row["predictor"]: row for row in velox.table("models", "needs")}
    assert needs["cardio"]["more_labelled"] == 30 / 0.06
    assert 0 < needs["biomechanics"]["more_labelled"] < 100
    assert {row["probability"] for row in velox.table("shortlist", "rehearsal")} == {None}
    assert "did not beat chance" in velox("shortlist", "rehearsal").stderr
    assert "Nothing to do" in velox("update").stderr

    # Pedigrees are not shuffled. What a sire's runners had done by sale time does tell of his next crops.
    later = velox.home.db.frame(
        "select * from published.pedigrees join published.ratings using (horse_id) where label is not null"
    )
    by_chance = 2 / len(later) ** 0.5
    assert later["sire_merit"].corr(later["rating"], method="spearman") > by_chance
    assert later["sire_distance"].corr(later["avg_distance_m"], method="spearman") > by_chance
