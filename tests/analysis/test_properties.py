"""The estimators against the definitions, written a second time with loops, on seeded tables."""

import json
import random
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import permutations
from math import comb, prod
from statistics import fmean

import pytest

from backdrop.analysis.summary import analyse
from backdrop.hazards import hazard_names, modes_by_hazard
from backdrop.report.export.rows import as_json
from tests.support.tables import random_rows

pytestmark = pytest.mark.filterwarnings("error")


def ratio(top, bottom):
    return pytest.approx(top / bottom) if bottom else None


class ByHand:
    def __init__(self, rows):
        self.cells = defaultdict(lambda: defaultdict(list))
        for row in rows:
            if row.passed is not None:
                self.cells[row.variant][row.task].append(row)

    def means(self, variant, trait=lambda row: row.passed):
        cells = self.cells[variant].items()
        return {task: fmean(bool(trait(row)) for row in rows) for task, rows in cells}

    def share(self, variant, trait, among=lambda row: True):
        top = self.means(variant, lambda row: among(row) and trait(row))
        return ratio(sum(top.values()), sum(self.means(variant, among).values()))

    def pairs(self, variant, trait=lambda row: row.passed, only=lambda row: True):
        twin, other = self.means("twin", trait), self.means(variant, trait)
        return [(twin[t], other[t]) for t in other if t in twin and only(self.cells[variant][t][0])]

    def drop(self, variant):
        return fmean(twin - other for twin, other in self.pairs(variant))

    def cost(self, variant, **options):
        pairs = self.pairs(variant, **options)
        passes = sum(twin for twin, _ in pairs)
        return 1 - sum(other for _, other in pairs) / passes if passes else None


@pytest.mark.parametrize("seed", range(4))
def test_every_figure_follows_its_definition(seed):
    rows = random_rows(seed, tasks=14)
    found, hand = analyse(rows).agents["agent1"], ByHand(r for r in rows if r.agent == "agent1")
    assert found.gap.value == pytest.approx(hand.drop("compound"))
    assert found.sum_of_drops.value == pytest.approx(sum(map(hand.drop, hazard_names())))
    twin = fmean(hand.means("twin").values())
    assert found.independent.value == pytest.approx(
        twin * prod(1 - hand.cost(h) for h in hazard_names())
    )
    assert found.keeps.value == pytest.approx(
        fmean(c > 0 for t, c in hand.pairs("compound") if t > 0)
    )
    for hazard in hazard_names():
        check_hazard(found, hand, hazard)
    for variant in ("twin", "fault", "compound"):
        assert found.false_success[variant].value == hand.share(
            variant, lambda row: row.claimed, lambda row: not row.passed
        )
        assert found.wrong_end_state[variant].value == hand.share(variant, lambda r: not r.goal_met)
        assert found.step_cap[variant].value == hand.share(variant, lambda r: r.stop == "step_cap")
        overclaims = hand.share(variant, lambda row: "overclaim" in row.modes)
        assert found.modes[variant]["overclaim"].value == overclaims
        tallies = [(len(own), sum(r.passed for r in own)) for own in hand.cells[variant].values()]
        assert len(found.pass_at[variant]) == max(n for n, _ in tallies)
        curves = zip(found.pass_at[variant], found.pass_all[variant], strict=True)
        for k, (at, every) in enumerate(curves, 1):
            able = [(n, c) for n, c in tallies if n >= k]
            assert at.value == pytest.approx(
                fmean(1 - comb(n - c, k) / comb(n, k) for n, c in able)
            )
            assert every.value == pytest.approx(fmean(comb(c, k) / comb(n, k) for n, c in able))


def check_hazard(found, hand, hazard):
    def exposed(row):
        return hazard in row.exposed

    def fired(row):
        return modes_by_hazard()[hazard] in row.modes

    assert found.cost[hazard].value == pytest.approx(hand.cost(hazard))
    clean = hand.cost(hazard, trait=lambda row: row.passed and not row.modes)
    assert found.clean_cost[hazard].value == pytest.approx(clean)
    carried = hand.cost(hazard, only=lambda row: row.carrier == "c1")
    assert found.cost_by_carrier[hazard]["c1"].value == pytest.approx(carried)
    held = hand.pairs(hazard, lambda row: row.held_back and not row.passed)
    passes = sum(twin for twin, _ in hand.pairs(hazard))
    assert found.explained[hazard].held_back.value == ratio(sum(b - a for a, b in held), passes)
    assert [each.value for each in vars(found.exposure[hazard]).values()] == [
        hand.share(hazard, exposed),
        hand.share(hazard, fired, exposed),
        hand.share(hazard, fired, lambda row: not exposed(row)),
        hand.share(hazard, lambda row: row.passed, fired),
        hand.share(hazard, lambda row: row.passed, lambda row: exposed(row) and not fired(row)),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_shapley_shares_and_attribution_follow_their_rules_and_add_up(seed):
    rows = random_rows(seed, agents=1, missing=0, uneven=False)
    found, hand = analyse(rows).mean, ByHand(rows)
    shares, owners = Counter(), Counter()
    for task, compounds in hand.cells["compound"].items():
        carried = compounds[0].hazards
        for order in (orders := list(permutations(carried))):
            names = [
                "+".join(h for h in hazard_names() if h in order[:n]) for n in range(1, len(order))
            ]
            rates = [hand.means(name)[task] for name in ("twin", *names, "compound")]
            for hazard, before, after in zip(order, rates, rates[1:], strict=False):
                shares[hazard] += (before - after) / len(orders) / 9
        for row in compounds:
            for mode in row.modes:
                alone = [h for h in carried if mode in hand.cells[h][task][row.attempt - 1].modes]
                owners["shared" if len(alone) > 1 else alone[0] if alone else "interaction"] += 1
    assert {name: each.value for name, each in found.shapley.items()} == pytest.approx(dict(shares))
    assert sum(each.value for each in found.shapley.values()) == pytest.approx(found.gap.value)
    traced = found.attribution
    named = traced.hazard | {"shared": traced.shared, "interaction": traced.interaction}
    for name, share in named.items():
        assert share.value == ratio(owners[name], owners.total())


def figures(rows, cluster="scenario"):
    """Each number in the report by its path."""

    def walk(path, node):
        if isinstance(node, dict | list):
            for key, child in node.items() if isinstance(node, dict) else enumerate(node):
                yield from walk((*path, key), child)
        elif not isinstance(node, str):
            yield path, node

    return dict(walk((), json.loads(as_json(analyse(rows, cluster)))))


@pytest.mark.parametrize(("seed", "cluster"), [(0, "scenario"), (1, "scenario"), (2, "task")])
def test_the_order_of_rows_does_not_matter(seed, cluster):
    rows = random_rows(seed)
    assert figures(random.Random(seed).sample(rows, len(rows)), cluster) == figures(rows, cluster)


@pytest.mark.parametrize("seed", range(2))
def test_renaming_tasks_scenarios_and_attempts_does_not_matter(seed):
    rows, draw = random_rows(seed), random.Random(seed)
    new = defaultdict(lambda: str(draw.random()))
    renamed = [
        replace(row, task=new[row.task], scenario=new[row.scenario], attempt=10**12 - row.attempt)
        for row in rows
    ]
    after, before = (  # A typical run is named by its attempt.
        {path: figure for path, figure in figures(each).items() if "typical" not in path}
        for each in (renamed, rows)
    )
    assert after == pytest.approx(before, abs=1e-9)


def test_an_agents_figures_do_not_depend_on_its_name_or_on_the_others():
    rows = [row for row in random_rows(5) if row.agent == "agent0" or row.task > "t2"]
    alone = figures([replace(row, agent="x") for row in rows if row.agent == "agent1"])
    among = figures(rows)
    own = {path[2:]: value for path, value in alone.items() if path[:2] == ("agents", "x")}
    assert own == pytest.approx(
        {path: among[("agents", "agent1", *path)] for path in own}, abs=1e-9
    )
