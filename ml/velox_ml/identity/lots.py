"""Links sale lots, most of them unnamed, to the careers that they went on to have."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from velox_ml.identity.evidence import Description, Grade, Sighting, compare_lot
from velox_ml.identity.matches import Decision, Match, descriptions, match_table
from velox_ml.identity.names import foal_key, lot_key
from velox_ml.identity.sightings import with_name_keys
from velox_ml.ratings.engine import query

_CANDIDATES = """
    with candidates as (
        select lot_no, sighting_no from lots l join sightings s using (dam_key)
        where coalesce(abs(l.born - s.born) <= 1, true)
        union
        select lot_no, sighting_no from lots join sightings using (name_key)
        union
        select lot_no, sighting_no from lots l join sightings s using (sire_key, born)
        where abs(length(l.dam_key) - length(s.dam_key)) <= 3
            and (left(l.dam_key, 2) = left(s.dam_key, 2) or right(l.dam_key, 2) = right(s.dam_key, 2))
        union
        select lot_no, sighting_no from decided join lots l on l.key = lot join sightings s on s.key = runner
    )
    select lot_no, horse_id, sightings.*
    from candidates join sightings using (sighting_no) join horses using (horse_no)
    order by lot_no, sighting_no"""


@dataclass(frozen=True)
class LinkedLots:
    links: pa.Table
    matches: pa.Table


def link_lots(lots: pa.Table, sightings: pa.Table, horses: pa.Table, decisions: Sequence[Decision] = ()) -> LinkedLots:
    """A row for each lot: its foal's key, its horse where that is sure, and whether a match is in doubt."""
    sales, hips, sires, dams, years = (lots[name].to_pylist() for name in ("sale", "hip", "sire", "dam", "birth_year"))
    keys = list(map(lot_key, sales, hips))
    foals = [foal_key(*pedigree) or key for key, *pedigree in zip(keys, sires, dams, years, strict=True)]
    described = (
        with_name_keys(lots)
        .append_column("key", pa.array(keys, pa.string()))
        .append_column("born", lots["birth_year"])
        .append_column("born_exact", pa.repeat(True, len(lots)))
        .append_column("lot_no", pa.array(np.arange(len(lots))))
    )
    decided = {(d.left, d.right): d.same for d in decisions}
    found = query(
        _CANDIDATES,
        lots=described,
        sightings=sightings,
        horses=horses,
        decided=pa.table(
            [pa.array([pair[side] for pair in decided], pa.string()) for side in (0, 1)], ["lot", "runner"]
        ),
    )
    runners: dict[int, dict[str, list[Sighting]]] = defaultdict(lambda: defaultdict(list))
    # A runner can be a candidate for every lot by its sire, and making a description is dearer than comparing it.
    _, first, which = np.unique(found["sighting_no"].to_numpy(), return_index=True, return_inverse=True)
    distinct = found.take(first)
    horse_ids, seen = distinct["horse_id"].to_pylist(), descriptions(Sighting, distinct)
    for lot_no, at in zip(found["lot_no"].to_numpy().tolist(), which.tolist(), strict=True):
        runners[lot_no][horse_ids[at]].append(seen[at])

    catalogued = descriptions(Description, described)
    claims = {lot_no: _claims(catalogued[lot_no], careers, decided) for lot_no, careers in runners.items()}
    linked = _settle(claims, sales)
    owners = {horse_id: foals[lot_no] for lot_no, horse_id in linked.items()}

    matches, doubtful = [], np.zeros(len(lots), bool)
    for lot_no, options in claims.items():
        for horse_id, (grade, match) in options.items():
            if linked.get(lot_no) == horse_id or match.status == "rejected":
                matches.append(match)
            elif lot_no in linked:
                continue
            elif grade < Grade.DOUBTFUL or owners.get(horse_id, foals[lot_no]) == foals[lot_no]:
                rival = "" if grade == Grade.DOUBTFUL else ", but another lot or horse fits as well"
                matches.append(Match(match.left, match.right, "doubtful", match.reason + rival))
                doubtful[lot_no] = True
    links = {
        "sale": lots["sale"],
        "hip": lots["hip"],
        "foal_key": pa.array(foals, pa.string()),
        "horse_id": pa.array(map(linked.get, range(len(lots))), pa.string()),
        "doubtful": doubtful,
    }
    return LinkedLots(pa.table(links), match_table(matches))


Claims = dict[str, tuple[Grade, Match]]


def _claims(lot: Description, careers: dict[str, list[Sighting]], decided: dict[tuple[str, str], bool]) -> Claims:
    """The best case that a lot has for being each horse."""
    claims: Claims = {}
    for horse_id, runners in careers.items():
        for runner in runners:
            if (same := decided.get((lot.key, runner.key))) is not None:
                match = Match(lot.key, runner.key, "accepted" if same else "rejected", "settled by you")
                claims[horse_id] = (Grade.ACCEPTED if same else Grade.DOUBTFUL, match)
                break
            verdict = compare_lot(lot, runner)
            if verdict and (horse_id not in claims or verdict.grade < claims[horse_id][0]):
                claims[horse_id] = (verdict.grade, Match(lot.key, runner.key, "linked", verdict.reason))
    return claims


def _settle(claims: dict[int, Claims], sales: list[str]) -> dict[int, str]:
    """A lot is one horse, and a horse is one lot of a sale. Where two have an equal case, neither wins."""
    suitors: dict[tuple[str, str], dict[int, Grade]] = defaultdict(dict)
    for lot_no, options in claims.items():
        grades = {horse_id: grade for horse_id, (grade, _) in options.items() if grade < Grade.DOUBTFUL}
        best = [horse_id for horse_id, grade in grades.items() if grade == min(grades.values())]
        if len(best) == 1:
            suitors[sales[lot_no], best[0]][lot_no] = grades[best[0]]
    linked: dict[int, str] = {}
    for (_, horse_id), cases in suitors.items():
        firmest = min(cases.values())
        winners = [lot_no for lot_no, grade in cases.items() if grade == firmest]
        if len(winners) == 1 or firmest == Grade.ACCEPTED:
            linked |= dict.fromkeys(winners, horse_id)
    return linked
