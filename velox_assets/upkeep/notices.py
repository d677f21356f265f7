"""The webhook. Notices wait in the database, so a laptop with no network sends them when it has one."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from psycopg2.extras import Json

from velox_assets.storage import attempts
from velox_assets.storage.home import Home
from velox_assets.upkeep.stages import Stage
from velox_assets.upkeep.work import Work

_TIMEOUT_S = 5
_FILES_NAMED = 5
_LONGEST_TEXT = 1500
_TOO_OLD = "made_at < now() - interval '7 days'"
_SET_ASIDE = """select file_id, path, reason from landing.files join landing.rejects using (file_id)
                where status = 'set_aside' and "row" is null order by file_id"""


def tell(home: Home, event: str, text: str, **facts: Any) -> None:
    if home.settings.webhook_url:
        said = f"Velox{' (simulated horses)' if home.settings.demo else ''}: {text}"[:_LONGEST_TEXT]
        # Chat services read angle brackets as links and mentions, and a file's name must stay a name.
        inert = said.replace("<", "‹").replace(">", "›")
        body = {"event": event, "text": inert, "simulated": home.settings.demo, **facts}
        home.db.execute("insert into velox.notices (body) values (%s)", [Json(body)])


def tell_of_failure(home: Home, stage: Stage, work: Work, problem: str) -> None:
    """Once, however often the same work fails again."""
    _, *earlier = attempts.latest_at(home.db, stage.name, work.inputs, 2)
    if not earlier or earlier[0].problem in (None, attempts.STOPPED):
        tell(home, "failure", f"{stage.title} failed. {problem}", stage=stage.name)


@contextmanager
def watching(home: Home) -> Iterator[None]:
    """Tell of the files that a run sets aside, and of the champions that it makes."""
    if not home.settings.webhook_url:
        yield
        return
    since, before = home.db.value("select now()"), set(home.db.rows(_SET_ASIDE))
    yield
    if refused := [row for row in home.db.rows(_SET_ASIDE) if row not in before]:
        named = " ".join(f"{row.path}: {row.reason}" for row in refused[:_FILES_NAMED])
        tell(home, "failure", f"Files set aside: {len(refused):,}. {named}", files=len(refused))
    moves = "select predictor, version, moved_by from models.promotions where promoted_at >= %s order by promoted_at"
    for move in home.db.rows(moves, [since]):
        tell(home, "promotion", f"{move.predictor} version {move.version} is the champion.", **move._asdict())


def deliver(home: Home) -> None:
    """Send the oldest notices, until one is not taken. That one is tried again after a minute, for a week."""
    while home.settings.webhook_url:
        home.db.execute(f"delete from velox.notices where {_TOO_OLD}")
        claimed = home.db.rows(
            """update velox.notices set tried_at = now()
               where notice_id = (select min(notice_id) from velox.notices)
                   and (tried_at is null or tried_at < now() - interval '1 minute')
               returning notice_id, body, made_at"""
        )
        if not claimed:
            return
        [notice] = claimed
        if problem := _post(home.settings.webhook_url, notice.body | {"time": notice.made_at.isoformat()}):
            home.db.execute("update velox.notices set problem = %s where notice_id = %s", [problem, notice.notice_id])
            return
        home.db.execute("delete from velox.notices where notice_id = %s", [notice.notice_id])


def trouble(home: Home) -> str | None:
    """Why notices wait. Where the webhook has since been unset, nothing clears them away."""
    return home.db.value(f"select problem from velox.notices where problem is not null and not {_TOO_OLD} limit 1")


def _post(url: str, body: dict[str, Any]) -> str | None:
    """What went wrong. The address is a secret, and the library's own messages quote it."""
    import requests

    try:
        with requests.post(url, json=body, timeout=_TIMEOUT_S, allow_redirects=False, stream=True) as answer:
            return None if answer.status_code < 300 else f"It answers with status {answer.status_code}."
    except ValueError:
        return "Its address is not one of http or https."
    except requests.RequestException:
        return "It does not answer."
