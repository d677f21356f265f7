"""Gathers sightings into horses, firmest evidence first."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from velox_ml.identity.evidence import Grade, Sighting, Verdict, compare_sightings, contradict
from velox_ml.identity.matches import Decision, Match

Pair = tuple[int, int]


class _Horses:
    """Disjoint sets of sightings, each named by its lowest number."""

    def __init__(self, sightings: Mapping[int, Sighting], kept_apart: set[Pair]) -> None:
        self._sightings = sightings
        self._kept_apart = kept_apart
        self._members = {number: [number] for number in sightings}
        self.of = {number: number for number in sightings}

    def between(self, pair: Pair) -> Pair:
        a, b = self.of[pair[0]], self.of[pair[1]]
        return (a, b) if a < b else (b, a)

    def kept_apart(self, a: int, b: int) -> bool:
        return bool(self._kept_apart) and any(pair in self._kept_apart for pair in self._across(a, b))

    def clash(self, a: int, b: int) -> bool:
        return self.kept_apart(a, b) or any(
            contradict(self._sightings[x], self._sightings[y]) for x, y in self._across(a, b)
        )

    def merge(self, a: int, b: int) -> None:
        for number in self._members[b]:
            self.of[number] = a
        self._members[a] += self._members.pop(b)

    def _across(self, a: int, b: int) -> Iterable[Pair]:
        return ((min(x, y), max(x, y)) for x in self._members[a] for y in self._members[b])


def merge_sightings(
    sightings: Mapping[int, Sighting], pairs: Iterable[Pair], decisions: Sequence[Decision]
) -> tuple[dict[int, int], list[Match]]:
    """The horse of each sighting (the number of its first), and every link made, refused or in doubt.

    `pairs` are the sightings worth comparing, lower number first, in a fixed order.
    """
    numbers = {sighting.key: number for number, sighting in sightings.items()}
    decided = {
        (min(pair), max(pair)): decision.same
        for decision in decisions
        if decision.left in numbers and decision.right in numbers
        for pair in [(numbers[decision.left], numbers[decision.right])]
    }
    graded: dict[Grade, dict[Pair, Verdict]] = {grade: {} for grade in Grade}
    for pair in pairs:
        if pair not in decided and (verdict := compare_sightings(sightings[pair[0]], sightings[pair[1]])):
            graded[verdict.grade][pair] = verdict

    horses = _Horses(sightings, {pair for pair, same in decided.items() if not same})
    matches = []

    def keys(pair: Pair) -> tuple[str, str]:
        return sightings[pair[0]].key, sightings[pair[1]].key

    for pair, same in decided.items():
        a, b = horses.between(pair)
        if same and a != b:
            horses.merge(a, b)
        matches.append(Match(*keys(pair), "accepted" if same else "rejected", "settled by you"))

    doubts = {pair: verdict.reason for pair, verdict in graded.pop(Grade.DOUBTFUL).items()}
    for grade, verdicts in graded.items():
        torn = set() if grade == Grade.SOURCE_ID else _torn(horses, verdicts)
        for pair, verdict in verdicts.items():
            a, b = horses.between(pair)
            if a == b or horses.kept_apart(a, b):
                continue
            if pair in torn or horses.clash(a, b):
                doubts[pair] = f"{verdict.reason}, but it fits another horse too"
            else:
                horses.merge(a, b)
                matches.append(Match(*keys(pair), "linked", verdict.reason))

    asked = set()
    for pair, reason in sorted(doubts.items()):
        a, b = horses.between(pair)
        if a != b and (a, b) not in asked and not horses.kept_apart(a, b):
            asked.add((a, b))
            matches.append(Match(*keys(pair), "doubtful", reason))
    return horses.of, matches


def _torn(horses: _Horses, pairs: Iterable[Pair]) -> set[Pair]:
    """The pairs in which one side fits, equally well, two horses that cannot be the same."""
    suitors = defaultdict(set)
    for pair in pairs:
        a, b = horses.between(pair)
        if a != b and not horses.kept_apart(a, b):
            suitors[a].add(b)
            suitors[b].add(a)
    rivals: set[Pair] = set()
    for horse, others in suitors.items():
        for x, y in combinations(others, 2):
            if horses.clash(x, y):
                rivals.update((min(horse, other), max(horse, other)) for other in (x, y))
    return {pair for pair in pairs if horses.between(pair) in rivals} if rivals else set()
