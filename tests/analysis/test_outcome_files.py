import json
import re
from dataclasses import replace

import pytest

from backdrop.analysis.outcome_files import sheets
from backdrop.analysis.outcome_files.table import read_outcomes
from backdrop.analysis.outcome_files.writing import outcomes_csv
from backdrop.errors import BadInput
from backdrop.outcomes import Outcome
from tests.support.tables import random_rows

HEADER = "agent,scenario,task,variant,attempt,passed,modes\n"
BODY = "Zoë,s,t,twin,1,true,\nZoë,s,t,fault,1,false,overclaim collateral\nZoë,s,t,fault,2,,\n"
CLEAN = HEADER + BODY
ROWS = [
    Outcome("Zoë", "s", "t", "twin", 1, True),
    Outcome("Zoë", "s", "t", "fault", 1, False, modes=("overclaim", "collateral")),
    Outcome("Zoë", "s", "t", "fault", 2),
]
RECORDS = [{name: getattr(row, name) for name in HEADER.strip().split(",")} for row in ROWS]


@pytest.fixture
def read(tmp_path):
    def written(content):
        (tmp_path / "runs").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_outcomes(tmp_path / "runs")

    return written


@pytest.mark.parametrize(
    "content",
    [
        *map(CLEAN.encode, ["utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"]),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", ",,\n", "\n,,,\n \n")),
        CLEAN.upper().replace("ZOË,S,T", "Zoë,s,t"),
        CLEAN.replace("Zoë,s,t,fault,2", "ZOË,S,T,fault,2"),
        CLEAN.replace("true", "Yes").replace("false", "0.0").replace(",2,", ",2.0,NA"),
        CLEAN.replace("true", "1.00E+00").replace(",2,", ',"2,0e0",'),
        CLEAN.rstrip(),
        CLEAN.rstrip().encode("utf-16"),
        CLEAN.replace("true", "WAHR").replace("overclaim collateral", '"overclaim, collateral"'),
        CLEAN.replace(",,\n", "\n").replace("s,t,twin", ",t,twin"),
        '"Results; by agent, task\n\nsep=,\n' + CLEAN + "# the end\n",
        CLEAN.replace("\nZoë,s,t,fault,2", "\n\ufeff" + HEADER + "Zoë,s,t,fault,2"),
        "note," + HEADER + "".join(f'"a\nb, ""c""",{line}\n' for line in BODY.splitlines()),
        "\n\n".join(map(json.dumps, RECORDS)),
        "# Runs\n```json\n" + "\n".join(map(json.dumps, RECORDS)) + "\n```",
        CLEAN.replace("Zoë,s,t,fault,2", "Zoe\u0308,s,t,fault,2"),
        "\n".join(
            json.dumps({k.title(): v for k, v in reversed(r.items()) if v != ()}) for r in RECORDS
        ),
        json.dumps(RECORDS, indent=1).encode("utf-16"),
    ],
    ids=lambda _: "",
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert read(content).rows == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\nZoë,s,t,Twin,1,no,", "row 6: a duplicate of the run in row 2"),
        ("Title\n" + CLEAN + "a,s,t,compund,1,1,", "row 6: variant is 'compund'"),
        (CLEAN + "a,s,t,twin,1,0.5,", "row 5: passed is '0.5'"),
        (CLEAN + "a,s,t,twin,1,2,", "row 5: passed is '2'"),
        (CLEAN + "a,s,t,twin,1.5,1,", "row 5: attempt is '1.5'"),
        (CLEAN + ",s,t,twin,1,1,", "row 5: agent is empty"),
        (CLEAN + "a,s,t,twin,1,1,overclame", "Did you mean 'overclaim'"),
        (CLEAN + "a,other,t,twin,1,1,", "row 5: the task 't' is in the scenario 'other'"),
        (CLEAN + "a,s,t,twin,1,1,overclaim,collateral", "row 5: it has 8 cells"),
        (CLEAN + 'a,s,t,twin,1,1,"overclaim\na,s,t,twin,2,1,', "row 5: its quotes do not pair"),
        (CLEAN + HEADER.replace("agent,scenario", "scenario,agent"), "row 5: a second header"),
        (HEADER.replace("modes", "dollars") + 'a,s,t,twin,1,1,"1,234"', "thousands or decimals"),
        (CLEAN.replace("modes", "Passed"), "two columns are named passed"),
        (CLEAN.replace("attempt", "attempts"), "no column named attempt. Did you mean 'attempts'"),
        (json.dumps(RECORDS[0]) + '\n{"agent": ', "row 2: this is not JSON"),
        (json.dumps(RECORDS[0]).replace("passed", "won"), "no column named passed"),
        (json.dumps(RECORDS[0]).replace("task", "job"), "row 1, has no column named task"),
        (CLEAN.encode("utf-16")[:-1], "cut short"),
        (CLEAN.encode().replace("ë".encode(), b"\xeb", 1), "mixes two encodings"),
        (HEADER, "no runs"),
        ("\n", "is empty"),
        (b"PK\x03\x04", "Save its table as CSV"),
        (bytes(range(128)), "no column named"),
        (bytes(range(256)), "cannot be read"),
    ],
    ids=lambda _: "",
)
def test_a_table_that_could_be_misread_is_refused_with_its_row(read, content, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        read(content)


def test_a_file_past_the_limit_is_refused_before_it_is_parsed(read, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(sheets.MOST_BYTES + 1)
    with pytest.raises(BadInput, match="over the limit of 500 MB"):
        read_outcomes(tmp_path / "huge")
    with pytest.raises(BadInput, match="3,000,000 lines"):
        read(CLEAN + "\n" * sheets.MOST_LINES)


@pytest.mark.parametrize(
    ("task", "scenario", "note"),
    [("82e2fac_1", "82e2fac", "AppWorld"), ("banking_1", "banking_1", "its own scenario")],
)
def test_without_a_scenario_column_the_report_says_what_it_took(read, task, scenario, note):
    found = read(f"agent,task,variant,attempt,passed\na,{task},twin,1,1")
    assert (found.rows[0].scenario, note in found.notes[0]) == (scenario, True)
    assert {"modes", "claimed"} <= found.absent


def test_a_column_that_was_never_filled_in_does_not_pass_for_zeros(read):
    found = read("agent,task,variant,attempt,passed,claimed,modes\na,t,twin,1,0,,")
    assert "claimed" in found.absent
    assert "modes column is empty throughout" in found.notes[0]


def test_an_export_reads_back_unchanged_and_holds_no_formula(read):
    texts = ["=1+1", "+a", "-a", "@a", "\t=a", " =a", "'=a", "''@", "'a", "a ", 'a,"b"', "a\rb"]
    texts += ["a\r\nb", "\x1b[2J", "A", "a", "variant", "NA", "# a", "a;b\tc", "\ufeffa", "a\x00"]
    rows = random_rows(0, agents=1, tasks=2) + [
        replace(ROWS[1], agent=t, task=t, scenario=t, stop=t, carrier=t, dollars=1e-7, calls=1000)
        for t in texts
    ]
    content = outcomes_csv(rows)
    assert read(content).rows == rows
    assert not re.search(r'(^|,)"?\s*[=+@-]', content, re.MULTILINE)


@pytest.mark.parametrize("blank", ["NA", "NULL", "nan", "#N/A"])
def test_another_programs_empty_cell_is_no_scenario_or_wording(read, blank):
    body = "".join(f"a,{blank},{task},fault,1,true,{blank}\n" for task in "tu")
    rows = read(HEADER.replace("modes", "wording") + body).rows
    assert [(row.scenario, row.wording) for row in rows] == [("t", ""), ("u", "")]


@pytest.mark.parametrize("name", ["NA", "'NA", "''null"])
def test_a_name_that_looks_empty_reads_back(read, name):
    rows = [Outcome(name, name, name, "fault", 1, stop=name, suite=name, carrier=name)]
    assert read(outcomes_csv(rows)).rows == rows


def test_steps_with_three_decimals_are_not_read_as_thousands(read):
    with pytest.raises(BadInput, match=r"row 2: steps is '12\.000'"):
        read(HEADER.replace("modes", "steps") + "a,s,t,twin,1,true,12.000\n")


def test_a_json_key_with_two_values_is_refused_by_its_row(read):
    line = json.dumps(RECORDS[0])
    assert read(line[:-1] + ', "passed": true}') == read(line)
    with pytest.raises(BadInput, match="row 2: the key 'passed' has two values"):
        read(f'{json.dumps(RECORDS[1])}\n{line[:-1]}, "passed": false}}')


def test_a_count_in_a_spreadsheets_scientific_notation_is_read(read):
    header = HEADER.replace("modes", "input_tokens")
    assert read(header + "a,s,t,twin,1,true,1.2E+05\n").rows[0].input_tokens == 120_000
    for cell in ("1.25E+01", "1E+999"):
        with pytest.raises(BadInput, match="row 2: input_tokens"):
            read(f"{header}a,s,t,twin,1,true,{cell}\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_that_is_cut_anywhere_in_its_last_row_is_refused(read, encoding):
    rows = [f"a,s,t,twin,{n},true,{n}2345\n" for n in range(1, 8)]
    whole = HEADER.replace("modes", "input_tokens") + "".join(rows).rstrip()
    assert len(read(whole.encode(encoding)).rows) == 7
    for lost in range(1, len(rows[-1]) - 1):
        with pytest.raises(BadInput, match="row 8"):
            read(whole[:-lost].encode(encoding))
