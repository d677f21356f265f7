"""A tote worked by plain loops from the rule books, which shares no code with Velox."""

import itertools
import math
from collections import defaultdict

PICKS = {"win": 1, "quinella": 2, "exacta": 2, "trio": 3, "trifecta": 3, "superfecta": 4}
PLACES = {"place": 2, "show": 3}


def whole_orders(chances, second=0.81, later=0.65):
    """Every order of the whole field, with its probability."""
    for order in itertools.permutations(chances):
        probability = 1.0
        for place, horse in enumerate(order[:-1]):
            power = [1, second, later][min(place, 2)]
            probability *= chances[horse] ** power / sum(chances[other] ** power for other in order[place:])
        yield order, probability


def winners(pool, order):
    """The winning combinations. An entry comes up once for each of its runners that is placed."""
    entries = [horse.rstrip("AX") for horse in order]
    if pool in PLACES:
        return entries[: PLACES[pool]]
    first = list(dict.fromkeys(entries))[: PICKS[pool]]
    return ["-".join(sorted(first, key=int) if pool in ("quinella", "trio") else first)]


def enumerated(chances, pool, *exponents):
    prices = defaultdict(float)
    for order, probability in whole_orders(chances, *exponents):
        for name in set(winners(pool, order)):
            prices[name] += probability
    return dict(prices)


def payout(won, public, ours, takeout, breakage=0.0, minimum=1.05):
    """What our bets in one pool bring back, under a profit split."""
    money = {name: public[name] + ours.get(name, 0) for name in won}
    profit = (1 - takeout) * (sum(public.values()) + sum(ours.values())) - sum(money.values())
    total = 0.0
    for name in money.keys() & ours.keys():
        dividend = 1 + profit * won.count(name) / len(won) / money[name]
        dividend = math.floor(dividend / breakage + 1e-9) * breakage if breakage else dividend
        total += ours[name] * max(dividend, minimum)
    return total


def outcomes(chances, pools):
    """The winners of every pool, with the probability of their coming up together."""
    merged = defaultdict(float)
    for order, probability in whole_orders(chances):
        merged[tuple(tuple(winners(pool, order)) for pool in pools)] += probability
    return merged


def profits(ends, public, ours, takeout, breakage=0.0, rebate=0.0):
    """Probability and profit in each outcome. `public` and `ours` are by pool and combination."""
    cost = (1 - rebate) * sum(sum(bets.values()) for bets in ours.values())
    for won, probability in ends.items():
        pools = zip(public, won, strict=True)
        paid = sum(payout(names, public[pool], ours.get(pool, {}), takeout, breakage) for pool, names in pools)
        yield probability, paid - cost


def growth(wealth, *arguments):
    return sum(chance * math.log(max(1 + profit / wealth, 1e-12)) for chance, profit in profits(*arguments))
