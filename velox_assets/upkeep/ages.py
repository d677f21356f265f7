"""The age of the data itself. A table that was rebuilt today may still rest on last year's results."""

import datetime as dt

from velox_assets.storage.home import Home

# A country that has been silent for longer is taken to be history that was imported once.
_FOLLOWED_FOR = dt.timedelta(days=730)
_CHAMPION_AGE = dt.timedelta(days=365)


def old_results(home: Home, today: dt.date) -> list[str]:
    """A line for each country whose results have stopped coming."""
    last = home.db.rows("select country, max(date) from records.races where date <= %s group by 1 order by 1", [today])
    newest = max((day for _, day in last), default=today)
    return [
        f"The results of {country} end on {day}, {(today - day).days:,} days ago. Import the later ones."
        for country, day in last
        if (today - day).days > home.settings.upkeep.results_days and newest - day < _FOLLOWED_FOR
    ]


def old_champions(home: Home, today: dt.date) -> list[str]:
    """A line for each champion that nothing has challenged for a year."""
    rows = home.db.rows(
        """select predictor, max(as_of) from models.versions group by predictor
           having bool_or(alias = 'champion') and max(as_of) < %s order by predictor""",
        [today - _CHAMPION_AGE],
    )
    return [f"The {name} predictor was last trained on {day}. Newer results would retrain it." for name, day in rows]
