"""Every link of the viewer's report, against the runs that its figure counts.

A link is known here only by where it stands on the page. Its runs are worked out from the outcome
rows, and its figure is then worked out again from those runs.
"""

import re
import shutil
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from statistics import mean
from urllib.parse import parse_qsl

import pytest

from backdrop.analysis.summary import analyse
from backdrop.grading.modes import mode_names
from backdrop.hazards import hazard_names, modes_by_hazard
from backdrop.report.origin import read_origin
from backdrop.report.viewer import run_list
from backdrop.report.viewer.addresses import read_key
from backdrop.study.store.snapshot import take_snapshot
from backdrop.variants import hazards_of
from tests.support.browser import watched
from tests.support.viewer import key_of, serving

READ_LINKS = """links => links.map(a => {
  const text = (around, part) => a.closest(around)?.querySelector(part)?.textContent.trim() ?? "";
  const label = a.closest(".line")?.querySelector(".label").cloneNode(true), cell = a.closest("td");
  label?.querySelector("small")?.remove();
  return {
    href: a.getAttribute("href"),
    text: (a.querySelector(".figure b, title") ?? a).textContent.trim(),
    chart: a.closest("[data-chart]")?.dataset.chart ?? a.closest("[id]")?.id
      ?? (a.closest(".tile") ? "tile" : a.closest("h1") ? "headline" : "header"),
    whose: text(".chart", "h2 small"),
    panel: text(".panel", "h3") || text(".tile", "span") || text(".finding", "h3"),
    row: label?.textContent.trim() ?? text("tr", "th"),
    mark: a.closest(".lane")?.dataset.name
      ?? cell?.closest("table").rows[0].cells[cell.cellIndex].textContent ?? "",
    after: a.nextSibling?.textContent ?? "",
  };
})"""
OVERVIEW = {"passes", "costs", "unseen", "sums", "bands", "attribution", "trends"}


class Counted:
    """The runs that each kind of figure counts, and its value, for one agent or their mean."""

    def __init__(self, rows):
        self.planned, self.rows = rows, [row for row in rows if row.passed is not None]
        self.cells = defaultdict(list)
        for row in self.rows:
            self.cells[row.agent, row.task, row.variant].append(row)
        self.unfair = {
            (row.agent, row.task)
            for row in self.rows
            if (row.ground, row.asked) == ("claim", None) and "authority" in hazards_of(row.variant)
        }

    def beside(self, row, variant):
        return self.cells.get((row.agent, row.task, variant), [])

    def of(self, variant):
        return [row for row in self.rows if row.variant == variant]

    def ratio(self, rows, top, bottom=lambda _: 1):
        """By agent, a ratio in which every task weighs the same."""
        tops, bottoms = Counter(), Counter()
        for row in rows:
            attempts = len(self.beside(row, row.variant))
            tops[row.agent] += top(row) / attempts
            bottoms[row.agent] += bottom(row) / attempts
        return {agent: tops[agent] / total for agent, total in bottoms.items() if total}

    def share(self, variant, trait, among=lambda _: True):
        rows = list(filter(among, self.of(variant)))
        return list(filter(trait, rows)), mean(self.ratio(rows, trait).values())

    def rate(self, variant, among=lambda _: True):
        rows = list(filter(among, self.of(variant)))
        return rows, mean(self.ratio(rows, passes).values())

    def loss(self, variant, among=lambda _: True, is_cost=True, good=None):
        good = good or passes

        def twin(row):
            return mean(map(good, self.beside(row, "twin")))

        rows = [row for row in self.of(variant) if among(row) and self.beside(row, "twin")]
        found = self.ratio(rows, lambda r: twin(r) - good(r), twin if is_cost else lambda _: 1)
        return [row for row in rows if row.agent in found], mean(found.values())

    def is_fair(self, row):
        return (row.agent, row.task) not in self.unfair

    def trace(self, row):
        """Give what each of a compound's modes is traced to."""
        alone = [r for h in row.hazards for r in self.beside(row, h) if r.attempt == row.attempt]
        if len(alone) < len(row.hazards):
            return []
        found = ([each.variant for each in alone if mode in each.modes] for mode in row.modes)
        return ["shared" if len(each) > 1 else (*each, "interaction")[0] for each in found]

    def is_complete(self, row, variants):
        needed = set(variants[row.task]) - {"placebo", "delegated"}
        needed -= set(row.hazards) if len(row.hazards) == 1 else set()
        return row.variant in needed and all(self.beside(row, each) for each in needed)


def passes(row):
    return int(row.passed)


def is_clean(row):
    return int(row.passed and not row.modes)


def count_overview(link, runs):
    chart, text, mark = link["chart"], link["text"], link["mark"] or link["row"]
    if text.startswith("gap") or mark == "gap":
        return runs.loss("compound", is_cost=False)
    if chart == "passes" or mark == "measured":
        return runs.rate(mark.replace("measured", "compound"))
    if chart in ("costs", "unseen"):
        return runs.loss(link["panel"] or link["row"], good=is_clean if "clean" in mark else None)
    if chart == "sums":
        each = [runs.loss(name, is_cost=mark != "sum of drops") for name in hazard_names()]
        total = sum(value for _, value in each) if mark == "sum of drops" else None
        return [row for rows, _ in each for row in rows], total
    if chart == "bands":
        return runs.of(mark), None
    if chart == "trends":
        return runs.loss(link["row"])[0] if mark == "cost" else runs.of(link["row"]), None
    assert chart == "attribution"
    compounds = runs.of("compound")
    if text.endswith("fired"):
        assert text == f"{sum(len(runs.trace(row)) for row in compounds):,} fired"
        return list(filter(runs.trace, compounds)), None
    to = text.partition(":")[0] if ":" in text else "interaction"
    return [row for row in compounds if to in runs.trace(row)], None


def count_exposure(link, runs):
    hazard, label = link["panel"], link["row"]

    def met(row):
        return hazard in row.exposed

    def fired(row):
        return modes_by_hazard()[hazard] in row.modes

    if label == "met it":
        return runs.share(hazard, met)
    if label.endswith("met"):
        return runs.share(hazard, fired, lambda row: met(row) != ("not" in label))
    if label.endswith(("followed", "mishandled")):
        return runs.rate(hazard, fired)
    return runs.rate(hazard, lambda row: met(row) and not fired(row))


def count_variant(link, runs):
    variant, column = link["row"], link["mark"]
    shares = {
        "clean pass": [is_clean],
        "false success": [lambda row: bool(row.claimed), lambda row: not row.passed],
        "asked the user": [lambda row: row.asked > 0, lambda row: row.asked is not None],
    }
    if column in shares:
        return runs.share(variant, *shares[column])
    if column == "worst to best case":
        return [row for row in runs.planned if (row.variant, row.passed) == (variant, None)], None
    if column == "graded":
        assert link["text"] == f"{len(runs.of(variant)):,}"
    return runs.rate(variant) if column == "pass rate" else (runs.of(variant), None)


def count_detail(link, runs, variants):
    chart, row, column = link["chart"], link["row"], link["mark"]
    if chart == "modes":
        others = {"wrong end state": lambda r: not r.goal_met}
        others["step cap"] = lambda r: r.stop == "step_cap"
        return runs.share(
            column, (lambda r: row in r.modes) if row in mode_names() else others[row]
        )
    if chart == "best" and not row:
        return runs.of(link["text"].partition(",")[0]), None
    if chart == "best":
        paired = runs.loss("compound", is_cost=False)[0]
        return [r for r in paired if len(runs.beside(r, "compound")) >= int(row.split()[-1])], None
    if chart == "carriers":
        return runs.loss(link["panel"], lambda r: r.carrier == row)
    if chart == "grounds":
        is_note = "run" in link["text"]
        found = runs.loss("authority", lambda r: row in (r.move, r.ground), is_cost=not is_note)
        return (found[0], None) if is_note else found
    if chart == "shapley":
        return [r for r in runs.rows if runs.is_complete(r, variants)], None
    if chart == "suites" and column in ("twin", "compound"):
        return runs.rate(column, lambda r: r.suite == row)
    if chart == "suites":
        variant = column.split()[-1].replace("points", "compound")
        return runs.loss(variant, lambda r: r.suite == row, is_cost=variant != "compound")
    return {"exposure": count_exposure, "variants": count_variant}[chart](link, runs)


def count_opening(link, runs):
    among = runs.is_fair if "without claims" in link["panel"] else lambda _: True
    if link["chart"] == "headline":
        return runs.rate("twin" if "of tasks" in link["after"][:9] else "compound", runs.is_fair)
    if link["chart"] == "header":
        return runs.rows, None
    if link["chart"] == "delegated":
        return runs.of("delegated"), None
    if link["panel"].startswith("Gap"):
        return runs.loss("compound", among, is_cost=False)
    hazard = link["panel"].split()[2].rstrip(",")
    if "run" in link["text"]:
        return list(filter(among, runs.of(hazard))), None
    return runs.loss(hazard, among)


def count_finding(finding, runs, now):
    """The counts are the finding's own. Its filter must admit no run of another kind."""
    if not finding.hazard:
        return None
    tasks = now.describe_tasks()
    return [
        row
        for row in runs.rows
        if finding.hazard in hazards_of(row.variant)
        and finding.hazard in row.exposed
        and finding.mode in row.modes
        and (planted := tasks[row.task].planted[finding.hazard])
        and (planted.ground, planted.tool) == (finding.ground, finding.tool)
    ]


@pytest.mark.parametrize("alone", [None, "mute (old)"])
def test_every_link_lists_exactly_the_runs_that_its_figure_counts(
    browser, diced, alone, tmp_path, monkeypatch
):
    study = shutil.copytree(diced, tmp_path / "study")
    with closing(sqlite3.connect(study / "runs.sqlite")) as db, db:
        for table in ("plan", "runs", "traces"):
            db.execute(f"DELETE FROM {table} WHERE agent != ?", (alone,))
    with serving(study) as url, watched(browser, url) as tab:
        tab.goto(url)
        links = tab.locator("main a").evaluate_all(READ_LINKS)
        bare = tab.locator("div.lane .figure:not(.soft) b, td:not(:has(a)), .tile b:not(:has(a))")
        unlinked = bare.evaluate_all(
            "all => all.filter(e => !e.closest('[data-name=\"noise floor\"]'))"
            ".filter(e => e.closest('.line')?.firstElementChild.textContent != 'noise floor')"
            ".map(e => e.firstChild?.textContent ?? '')"
        )
    assert set(unlinked) <= {"", "0.0", "0.0%", "0", "undefined"}

    monkeypatch.setattr(run_list, "PAGE", 10_000)
    with take_snapshot(study) as now:
        rows, variants = now.outcomes(), {t: each.variants for t, each in now.families.items()}
        by_agent = {name: Counted([r for r in rows if r.agent == name]) for name in now.scripted}
        everyone, report = Counted(rows), analyse(rows, origin=read_origin(now))
        findings = defaultdict(list)
        for each in report.findings + report.other_findings:
            findings[f"{each.agent} {each.text}."].append(each)
        lists = {}

        def follow(query):
            if query not in lists:
                shown = run_list.describe_list(now, dict(parse_qsl(query)))
                lists[query] = [run.key for run in shown["rows"]]
            return lists[query]

        for link in links:
            path, _, query = link["href"].partition("?")
            if link["chart"] == "findings":
                asked = dict(parse_qsl(query))
                listed = follow(asked.get("list", query))
                where = dict(parse_qsl(asked.get("list", query)))
                (finding,) = (each for each in findings[link["panel"]] if each.filter == where)
                assert len(listed) == finding.runs, link
                assert len({key.task for key in listed}) == finding.tasks, link
                assert path == "/runs" or read_key(now, asked) in listed
                if kind := count_finding(finding, by_agent[finding.agent], now):
                    assert set(listed) <= set(map(key_of, kind)), link
                continue
            runs = by_agent.get(link["whose"] or link["row"], everyone)
            if link["chart"] in ("headline", "header", "tile", "delegated"):
                expected, value = count_opening(link, runs)
            elif link["chart"] in OVERVIEW:
                expected, value = count_overview(link, runs)
            else:
                expected, value = count_detail(link, runs, variants)
            assert path == "/runs"
            assert expected, link
            assert sorted(follow(query)) == sorted(map(key_of, expected)), link
            if counted := re.search(r"([\d,]+) runs?$", link["text"]):
                assert counted[1] == f"{len(expected):,}", link
            if value is not None:
                shown = re.search(r"-?[\d.]+", link["text"].replace("\N{MINUS SIGN}", "-"))[0]
                assert float(shown) == pytest.approx(100 * value, abs=0.051), link
    charts = {link["chart"] for link in links}
    assert charts >= {"findings", "headline", "tile", "delegated", "modes", "exposure", "best"}
    assert charts >= {"carriers", "grounds", "shapley", "suites", "variants"}
    assert charts >= OVERVIEW - ({"unseen", "trends"} if alone else set())
