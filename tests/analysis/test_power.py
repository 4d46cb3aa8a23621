from collections import defaultdict

import pytest

from backdrop.analysis.power import margin
from backdrop.analysis.summary import analyse
from tests.support.invented import invented


def test_with_no_runs_the_margin_is_that_of_two_fair_coins():
    # t(0.975, 49) * sqrt(0.5 / 50)
    assert margin([1] * 50, []) == (pytest.approx(0.20096, abs=1e-5), False)
    assert margin([12], []).half_width is None


def test_a_first_part_of_a_study_foretells_the_reports_interval():
    rows = list(invented(tasks=300, attempts=4, variants=("twin", "compound")))
    drops = defaultdict(lambda: defaultdict(int))
    for row in rows:
        drops[row.scenario][row.task, row.attempt] += row.passed * (
            1 if row.variant == "twin" else -1
        )
    early = [[drop for (_, n), drop in each.items() if n <= 2] for each in drops.values()]
    foretold = margin([len(each) for each in drops.values()], early)
    gap = analyse(rows).mean.gap
    assert foretold == (pytest.approx((gap.high - gap.low) / 2, rel=0.2), True)
