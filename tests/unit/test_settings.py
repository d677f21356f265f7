import pytest

from velox_assets.errors import VeloxError
from velox_assets.settings import load_settings


def test_a_rule_is_read_from_the_file_and_the_rest_keep_their_defaults(tmp_path):
    (tmp_path / "velox.toml").write_text("[labels]\nelite_rating = 4.7\n", encoding="utf-8-sig")
    labels = load_settings(home=tmp_path).labels
    assert (labels.elite_rating, labels.aging_days) == (4.7, 1250)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[labels]\nelite_ratng = 4", "labels.elite_ratng"),
        ("[labels]\nmin_starts = 'three'", "labels.min_starts"),
        ("[training]\ngate_p = 5", "between 0 and 1"),
        ("[lables]", "no section"),
        ("[labels", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_and_never_ignored(tmp_path, text, named):
    (tmp_path / "velox.toml").write_text(text)
    with pytest.raises(VeloxError, match=f"velox.toml.*{named}"):
        load_settings(home=tmp_path)


def test_the_demo_has_its_own_home_and_ignores_the_users_database(tmp_path, monkeypatch):
    monkeypatch.setenv("VELOX_DATABASE_URL", "postgresql://me:secret@127.0.0.1/mine")
    demo, own = load_settings(home=tmp_path, demo=True), load_settings(home=tmp_path)
    assert (demo.home, demo.database_url) == (tmp_path / "demo", None)
    assert demo.environment()["VELOX_DATABASE_URL"] == ""
    assert own.database_url
    assert "secret" not in repr(own)
