import re
from contextlib import contextmanager
from dataclasses import replace

import pytest

from backdrop.analysis.results import Estimate
from backdrop.analysis.summary import analyse
from backdrop.hazards import hazard_names
from backdrop.outcomes import Outcome
from backdrop.report import page
from backdrop.report.html import stylesheet
from backdrop.variants import all_variants
from tests.support.browser import HOSTILE, PHONE, assert_only_text, scrolls_sideways, style, watched
from tests.support.commands import backdrop
from tests.support.invented import invented

CHARTS = {
    "passes",
    "costs",
    "modes",
    "exposure",
    "bands",
    "best",
    "sums",
    "attribution",
    "carriers",
}


@pytest.fixture
def opened(browser, tmp_path):
    @contextmanager
    def open_page(report, **options):
        file = tmp_path / "report.html"
        file.write_text(page.render(report), "utf-8")
        with watched(browser, file.as_uri(), offline=True, **options) as tab:
            tab.goto(file.as_uri())
            yield tab

    return open_page


@pytest.fixture(scope="module")
def one():
    return analyse(invented())


@pytest.fixture(scope="module")
def many():
    return analyse(invented(agents=16, tasks=8, attempts=2))


def drawn(html):
    return set(re.findall(r'class="card chart" data-chart="(\w+)"', html))


def line(tab, chart, label):
    return tab.locator(f"[data-chart={chart}]:visible .line", has_text=label).first


def as_drawn(mark):
    """The values at a mark's two ends, read off the axis labels under it as a person would."""
    return mark.evaluate("""mark => {
        const ticks = [...mark.closest(".panel").querySelectorAll(".scale text")].map(tick => {
            const box = tick.getBoundingClientRect();
            const value = parseFloat(tick.textContent.replace("\u2212", "-"));
            return [box.x + box.width / 2, value / 100];
        });
        const [[x0, v0], [x1, v1]] = [ticks[0], ticks.at(-1)], box = mark.getBoundingClientRect();
        return [box.left, box.right].map(x => v0 + (x - x0) * (v1 - v0) / (x1 - x0));
    }""")


def near(*values):
    return pytest.approx(values, abs=0.012)


def test_every_chart_is_drawn_offline_with_a_sentence_on_how_to_read_it(opened, one):
    with opened(one) as tab:
        for name in CHARTS:
            chart = tab.locator(f"[data-chart={name}]")
            assert len(chart.locator(".reading").inner_text().split()) > 15
            assert chart.locator("svg, table").first.is_visible()
        assert tab.locator("script, [src], [href]:not([href^='data:']), #scripted").count() == 0


def test_marks_stand_where_their_figures_say(opened, one):
    summary = one.mean
    with opened(one) as tab:
        for chart, label, estimate in (
            ("passes", "twin", summary.pass_rate["twin"]),
            ("passes", "compound", summary.pass_rate["compound"]),
            ("sums", "sum of drops", summary.sum_of_drops),
            ("sums", "gap", summary.gap),
            ("sums", "if independent", summary.independent),
            *(("costs", hazard, summary.cost[hazard]) for hazard in hazard_names()),
            ("exposure", "met it", summary.exposure["authority"].rate),
            ("exposure", "followed, if met", summary.exposure["authority"].mode_when_exposed),
            ("exposure", "passed, if ignored", summary.exposure["authority"].pass_when_ignored),
            ("attribution", "interaction", summary.attribution.interaction),
            ("attribution", "noise floor", summary.attribution.noise_floor),
            ("best", "best of 3", summary.best_of_k[2]),
            ("carriers", "landed", summary.cost_by_carrier["fault"]["landed"]),
        ):
            labelled = tab.locator(".label", has_text=re.compile(f"^{label}$"))
            lane = tab.locator(f"[data-chart={chart}] .line", has=labelled).locator(".lane").first
            shown = lane.locator("b").inner_text().rstrip("%").replace("\u2212", "-")
            assert float(shown) == pytest.approx(100 * estimate.value, abs=0.051)
            assert as_drawn(lane.locator(".whisker")) == near(estimate.low, estimate.high)
            ends = as_drawn(lane.locator("rect, circle"))
            at = ends[1] if lane.locator("rect").count() else sum(ends) / 2
            assert [at] == near(estimate.value)
        band = summary.band["compound"]
        span = tab.locator("[data-chart=bands] .span")
        assert as_drawn(span) == near(band.floor.value, band.ceiling.value)
        last = tab.locator("[data-chart=attribution] svg.interaction rect")
        assert as_drawn(last) == near(1 - summary.attribution.interaction.value, 1)
        curve = tab.locator("polyline.compound.every").get_attribute("points").split()
        heights = [1 - float(point.split(",")[1]) for point in curve]
        assert heights == near(*(each.value for each in summary.pass_all["compound"]))
        cells = tab.locator("[data-chart=modes] tr.injection td").all_inner_texts()
        rates = [100 * each["injection-followed"].value for each in summary.modes.values()]
        assert list(map(float, cells)) == pytest.approx(rates, abs=0.051)


def test_a_negative_cost_is_left_of_zero_and_a_cut_interval_has_an_arrow(opened, one):
    ((name, summary),) = one.agents.items()
    odd = replace(summary, cost={"fault": Estimate(-1.5, -40.0, 0.5)}, clean_cost={})
    with opened(replace(one, agents={name: odd})) as tab:
        fault = line(tab, "costs", "fault")
        assert [sum(as_drawn(fault.locator("circle"))) / 2] == near(-1.5)
        assert fault.locator(".beyond").count() == 1
        assert "\u22124000.0 to 50.0" in fault.inner_text()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_each_hazard_has_one_colour_on_the_page_and_in_the_viewer(opened, one, viewed, scheme):
    with opened(one, color_scheme=scheme) as tab:
        paper = int(re.findall(r"\d+", style(tab.locator("body"), "backgroundColor"))[0])
        assert (paper < 64) == (scheme == "dark")
        colours = {}
        for hazard in hazard_names():
            marks = tab.locator(f".{hazard} :is(.point, .segment)")
            assert marks.count() > 5
            (colours[hazard],) = set(
                marks.evaluate_all("m => m.map(x => getComputedStyle(x).fill)")
            )
        assert len(set(colours.values())) == len(hazard_names())
        tab.set_content(
            f"<style>{stylesheet('viewer/style.css')}</style>"
            + "".join(f'<i class="dot {hazard}"></i>' for hazard in hazard_names())
        )
        assert {
            h: style(tab.locator(f".{h}"), "backgroundColor") for h in hazard_names()
        } == colours


def test_sixteen_agents_fit_a_phone_and_each_has_charts_of_its_own(opened, many):
    name = "invented:dice-7"
    with opened(many, viewport=PHONE) as tab:
        assert "On average, 16 agents" in tab.locator("h1").inner_text()
        assert tab.locator("[data-chart=passes] .line:not(.scale)").count() == 17
        assert "Mean of all" in tab.locator("[data-chart=modes]:visible h2").inner_text()
        tab.locator("label", has_text=name).click()
        assert name in tab.locator("[data-chart=modes]:visible h2").inner_text()
        for chart, label, estimate in (
            ("exposure", "met it", many.agents[name].exposure["authority"].rate),
            ("costs", name, many.agents[name].cost["authority"]),
        ):
            assert f"{estimate.value:.1%}" in line(tab, chart, label).inner_text()
        assert not scrolls_sideways(tab)
        assert (
            min(tab.locator(".track:visible").evaluate_all("t => t.map(x => x.clientWidth)")) > 140
        )


def test_hostile_names_stay_text_on_the_page(opened):
    rows = [
        replace(row, agent=HOSTILE + row.agent, suite=HOSTILE + row.suite, carrier=HOSTILE)
        for row in invented(agents=2, tasks=4, attempts=2)
    ]
    with opened(analyse(rows, notes=[HOSTILE]), viewport=PHONE) as tab:
        assert_only_text(tab)
        assert not scrolls_sideways(tab)
    with opened(analyse(rows[:48])) as tab:
        assert_only_text(tab)
        assert "<script>" in tab.title()


def test_the_command_writes_a_page_that_flags_scripted_controls(browser, viewed, tmp_path):
    file = tmp_path / "page.html"
    for _ in range(2):  # The second replaces the first, which it knows for its own.
        backdrop("report", viewed, "--agent", "careful", "--agent", "gullible", "--html", file)
    with watched(browser, file.as_uri()) as tab:
        tab.goto(file.as_uri())
        assert tab.locator("h1").inner_text().startswith("The scripted control gullible passed")
        assert "tell nothing about any model" in tab.locator("#scripted").inner_text()
        labels = tab.locator("[data-chart=passes] .label").all_inner_texts()
        assert [label.split()[:2] for label in labels] == [
            ["careful", "scripted"],
            ["gullible", "scripted"],
        ]


def test_a_control_never_counts_towards_the_headline():
    rows = [replace(row, scripted=row.agent.endswith("1")) for row in invented(3, 4, 1)]
    headline = re.search("<h1>(.*)</h1>", page.render(analyse(rows)))[1]
    assert re.match(r"invented:dice-[23]", headline)


def bare(rows):
    return [Outcome(r.agent, r.task, r.task, r.variant, r.attempt, r.passed) for r in rows]


@pytest.mark.parametrize("agents", [1, 3])
@pytest.mark.parametrize(
    ("change", "lacks", "says"),
    [
        (lambda r: r.variant == "twin" and r, {"costs", "sums", "best"}, "Not shown."),
        (lambda r: r.variant == "fault" and r, {"passes", "costs"}, "no twin or compound"),
        (lambda r: r.attempt == 1 and r, {"bands", "best"}, "noise floor needs two attempts"),
        (lambda r: r.task == "task_0" and r, set(), "no interval"),
        (lambda r: replace(r, passed=False), {"costs", "carriers"}, "passes no twin"),
        (lambda r: replace(r, passed=True, modes=()), {"attribution"}, "Every run passed"),
        (lambda r: replace(r, passed=None), CHARTS - {"modes"}, "worst to best case"),
        (
            lambda r: (
                replace(r, passed=r.task < "task_2")
                if r.variant == "twin"
                else r.task < "task_2" and r
            ),
            set(),
            "not on the same tasks",
        ),
    ],
)
def test_what_the_rows_cannot_give_is_explained_and_never_drawn(agents, change, lacks, says):
    html = page.render(analyse(list(filter(None, map(change, invented(agents, 4, 2))))))
    assert not lacks & drawn(html)
    assert says in html
    assert not re.search(r"\b(nan|None|inf)\b", html)


def test_missing_columns_leave_their_charts_out_rather_than_at_zero():
    absent = ("modes", "exposed", "claimed", "goal_met", "stop")
    html = page.render(analyse(bare(invented(2, 4, 2)), absent=absent))
    assert drawn(html) & CHARTS == {"passes", "costs", "sums", "bands", "best"}
    assert "do not record failure modes" in html


@pytest.mark.parametrize("agents", [1, 2])
def test_a_placebo_and_subsets_are_shown(agents):
    html = page.render(analyse(invented(agents, 4, 1, all_variants())))
    assert "shapley" in drawn(html)
    assert "authority+fault" in html
    assert "placebo" in re.search(r'data-chart="costs".*?</section>', html, re.DOTALL)[0]


def test_past_a_limit_agents_keep_their_rows_and_lose_their_own_charts(many, monkeypatch):
    monkeypatch.setattr(page, "MOST_DETAILED", 3)
    html = page.render(many)
    assert html.count('data-chart="modes"') == 4
    assert "lowest twin pass rates: 13 agents" in html
    assert all(name in html for name in many.agents)
