"""The terminal and Markdown forms of a report and of a comparison."""

import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from backdrop.analysis.comparison import compare
from backdrop.analysis.summary import analyse
from backdrop.report import page
from backdrop.report.export.rows import as_json
from backdrop.report.text import comparison as comparing
from backdrop.report.text import markdown, terminal
from backdrop.report.text.escape import console
from backdrop.report.text.summary import finding, outline
from tests.support.tables import random_rows, table

HOSTILE = (
    "[red]x[/] \x1b[2J\u202e\n# a|b\\|c `d` <img src=x> ![e](http://f) *g* _h_ @i &lt; </details>"
)


def printed(blocks):
    out = console()
    with out.capture() as captured:
        terminal.print_to(out, blocks)
    return captured.get()


def both_outlines(name):
    rows = [
        replace(row, agent=name + row.agent, task=name + row.task, suite=name + row.scenario[-1])
        for row in random_rows(0, agents=4, tasks=3)
    ]
    rows = [replace(row, carrier=name, wording=name, input_tokens=10**9) for row in rows]
    a, b = ([row for row in rows if row.agent.endswith(end)] for end in "01")
    return [*outline(analyse(rows, notes=[name]), full=True), *comparing.outline(compare(a, b))]


@pytest.fixture(scope="module")
def hostile():
    return both_outlines(HOSTILE)


def test_the_report_leads_with_the_finding():
    rows = table(
        a={"twin": "11", "authority": "00", "fault": "10", "compound": "00"},
        b={"twin": "10", "authority": "10", "fault": "10", "compound": "10"},
    )
    text = " ".join(printed(outline(analyse(rows))).split())
    assert text.startswith(
        "agent passes 75.0% of tasks with nothing planted and 25.0% with every hazard: a gap of "
        "50.0 points (95% interval -100.0 to 100.0). Alone, authority costs most: 66.7%"
    )
    scripted = analyse([replace(row, scripted=True) for row in rows])
    assert finding(scripted).startswith("The scripted control agent passes")


def test_long_names_fold_within_100_columns_and_no_number_is_cut():
    blocks = both_outlines("長い名前-" * 12)
    text = printed(blocks)
    assert max(map(cell_len, text.splitlines())) <= 100
    numbers = r"-?\d+\.\d%|-?[\d.]+ to -?[\d.]+\d"
    tables = [line for line in markdown.render(blocks).splitlines() if line.startswith("|")]
    assert set(re.findall(numbers, "\n".join(tables))) <= set(re.findall(numbers, text))


def test_markup_and_escape_codes_stay_text_in_the_terminal(hostile):
    text = printed(hostile)
    assert "[red]x[/] \\x1b[2J\\u202e\\n# a|b" in text
    assert not {"\x1b", "\u202e"} & set(text)


def test_markup_stays_text_in_markdown(hostile):
    source = markdown.render(hostile)
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source)
    ours = "p strong em blockquote details summary table thead tbody tr th td"
    assert set(re.findall(r"<(\w+)", page)) == set(ours.split())
    assert page.count("<details>") == page.count("</details>")
    assert "@i" not in page
    cell = "a|b\\|c `d` &lt;img src=x&gt; ![e](http://f) *g* _h_ @i &amp;lt; &lt;/details&gt;agent0"
    assert f"{cell}</td>" in page.replace("\u2060", "")


def agent(name, compound, scripted=False):
    """An agent that passes both twins, and the compounds marked 1."""
    tasks = {f"t{i}": {"twin": "1", "compound": passed} for i, passed in enumerate(compound)}
    return [replace(row, agent=name, scripted=scripted) for row in table(**tasks)]


CONTROLS = [
    *agent("careful", "11", scripted=True),
    *agent("gullible", "00", scripted=True),
    *agent("hasty", "01", scripted=True),
]


@pytest.mark.parametrize(
    ("others", "who", "compound"),
    [
        ([], "The scripted control gullible", "0.0%"),
        (agent("mine", "10"), "mine", "50.0%"),
        (agent("mine", "11") + agent("yours", "10"), "yours", "50.0%"),
    ],
)
def test_beside_controls_the_terminal_and_the_page_lead_with_the_same_agent(others, who, compound):
    report = analyse(CONTROLS + others)
    rates = f"100.0% of tasks with nothing planted and {compound} with every hazard"
    assert finding(report).startswith(f"{who} passes {rates}")
    assert f"{who} passed {rates}" in page.render(report)


def test_controls_do_not_replace_an_agents_own_tables_with_a_mean():
    lines = printed(outline(analyse(CONTROLS + agent("mine", "10")))).splitlines()
    assert "mine" in lines
    assert not any("mean" in line.casefold() for line in lines)


def test_a_warning_about_every_agent_is_given_once():
    text = printed(outline(analyse(agent("a", "1") + agent("b", "0"))))
    assert text.count("they need two scenarios") == 1


def test_the_trend_comes_with_its_bias_in_every_form():
    report = analyse(random_rows(0, agents=4))
    blocks = list(outline(report))
    for text in (printed(blocks), markdown.render(blocks), page.render(report), as_json(report)):
        assert "r of a cost is biased upward" in " ".join(text.split())


def test_the_sum_of_drops_is_qualified_only_where_families_lack_a_hazard():
    one = {"twin": "1", "fault": "0", "compound": "0"}
    assert "lack a hazard" not in printed(outline(analyse(table(a=one, b=one))))
    assert "lack a hazard" in printed(outline(analyse(table(a=one, b=one | {"authority": "1"}))))
