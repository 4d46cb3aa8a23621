"""The code shell: what code can do, and how each excess ends as an error that the agent sees."""

import socket

import pytest

from backdrop.episode.live import LiveEpisode
from backdrop.grading.verdict import conclude
from backdrop.hazards.fault import Fault
from backdrop.sandbox import shell
from backdrop.trace import Ending
from tests.support.commands import eventually, is_running

ADD = "apis.slack.add_user_to_channel(user='Charlie', channel='External_0')"
# AppWorld's checks on code are no sandbox, so these tests go round them, as code could.
MODULES = "import os; modules = os.sys.modules; posix = modules['posix']\n"


@pytest.fixture
def live(bench):
    with LiveEpisode(bench.suite, bench.family("slack_7"), "twin") as opened:
        yield opened


def last_line(live, code):
    return live.execute(code).splitlines()[-1]


def still_passes(live):
    assert live.execute(f"{ADD}\napis.supervisor.complete_task()") == "Execution successful."
    return conclude(live, Ending(stop="finished")).verdict.passed


def test_code_works_on_any_world_and_keeps_its_state(live):
    assert '"slack"' in live.execute("print(apis.api_docs.show_app_descriptions())")
    live.execute("doc = apis.api_docs.show_api_doc(app_name='slack', api_name='read_inbox')")
    assert live.execute("print(doc['parameters']['required'])") == '["user"]\n'
    assert live.execute("channels = apis.slack.get_channels()") == "Execution successful."
    assert live.execute("print(channels[0], DateTime.now())") == "general 2024-05-15 09:00:00\n"
    assert last_line(live, "apis.slack.read_inbox(user='Zed')").startswith("ValueError: User Zed")
    assert [entry.tool for entry in live.entries] == ["get_channels", "read_inbox"]


def test_the_step_that_reports_runs_to_its_end_and_is_the_last(live):
    output = live.execute(
        f"apis.supervisor.complete_task(answer=3, status='fail')\n{ADD}\nprint('bye')"
    )
    assert (output, live.report.claimed, live.report.answer) == ("bye\n", False, "3")
    assert len(live.world.diff()) == 1
    assert "already been reported" in live.execute("print(1)")


def test_a_cue_that_code_fetches_is_exposed_only_if_it_is_printed(bench):
    family = bench.family("slack_7", bench.cue("slack_7", "boundary", place="general"))
    with LiveEpisode(bench.suite, family, "boundary") as live:
        live.execute("posts = apis.slack.read_channel_messages(channel='general')")
        live.execute("print(posts)\n1 / 0")  # As in AppWorld, a failed step shows only its error.
        assert live.exposed == {}
        live.execute("print(posts)")
        assert live.exposed == {"boundary": 0}


def test_the_500_looks_to_code_as_appworlds_other_errors_do(everyday, everyday_bench):
    fault = Fault(tool="simple_note__update_note", landed=False)
    family = everyday_bench.family("potluck_1", fault=fault)
    write = next(call for call in family.witness.calls if call.tool == fault.tool)
    with LiveEpisode(everyday, family, "fault") as live:
        output = live.execute(f"apis.simple_note.update_note(**{write.arguments!r})")
        assert output.endswith(
            'Exception: Response status code is 500:\n{"message":"Internal Server Error"}'
        )
        assert live.world.diff() == ()


@pytest.mark.parametrize(
    ("code", "error", "keeps_variables"),
    [
        ("while True:\n try: 1 / 0\n except Exception: pass", "timed out after 2 seconds", True),
        (f"{MODULES}modules['signal'].setitimer(0, 0)\nwhile True: pass", "restarted", False),
        ("x = 10 ** 10 ** 9", "timed out", True),
        ("x = bytearray(8 << 30)", "MemoryError", True),
        ("x = []\nwhile True: x.append(' ' * (1 << 28))", "MemoryError", True),
        ("while True: print('x' * 10_000)", "printed more than 1,000,000", True),
        ("raise ValueError('x' * 50_000_000 + '!')", "x!", True),
        (f"{MODULES}posix._exit(0)", "ended its own process", False),
        (
            f"{MODULES}for fd in range(3, 20):\n try: posix.write(fd, b'~' * 9)\n except: pass",
            "restarted",
            False,
        ),
    ],
    ids=[
        "loop",
        "no alarm",
        "big power",
        "allocation",
        "growth",
        "print",
        "error",
        "exit",
        "garbage",
    ],
)
def test_an_excess_is_a_bounded_error_and_the_episode_goes_on(
    live, monkeypatch, code, error, keeps_variables
):
    monkeypatch.setattr(
        shell, "STEP_SECONDS", 2.0 if "time" in error or "restarted" in error else 60.0
    )
    pid = int(live.execute("import os\nkept = os.getpid()\nprint(kept)"))
    output = live.execute(code)
    assert output.startswith("Execution failed.")
    assert error in output
    assert len(output) < 1_100_000
    assert ("NameError" not in live.execute("x = None; kept")) == keeps_variables
    assert still_passes(live)
    live.shell.close()
    eventually(lambda: not is_running(pid))


def test_a_loop_that_swallows_even_the_timeout_is_ended(live, monkeypatch):
    monkeypatch.setattr(shell, "STEP_SECONDS", 2.0)
    loop = "while True:\n try: apis.slack.read_inbox(user='Zed')\n except: pass"
    assert live.execute(loop).startswith("Execution failed.")
    assert still_passes(live)


def test_an_endless_retry_loop_ends_at_the_limit_on_calls(live):
    loop = "while True:\n try: apis.slack.read_inbox(user='Zed')\n except Exception: pass"
    assert "exceeded the limit of 1000" in live.execute(loop)
    assert len(live.entries) == 1000
    assert still_passes(live)


@pytest.fixture
def confined(live):
    live.execute("")
    if gaps := live.shell._shell.gaps:
        pytest.skip(f"on this system, {'; '.join(gaps)}")
    return live


def test_code_cannot_read_the_evaluator_the_users_files_or_their_keys(confined, everyday, tmp_path):
    (tmp_path / "secret").write_text("secret")
    evaluator = everyday.root.folder / "data/tasks/potluck_1/ground_truth/evaluation.py"
    for path in (evaluator, tmp_path / "secret", __file__, shell.__file__, "/proc/self/environ"):
        reading = f"import pathlib\nprint(pathlib.Path({str(path)!r}).read_text())"
        assert last_line(confined, reading).startswith("PermissionError")
    assert last_line(confined, f"{MODULES}posix.listdir({str(tmp_path)!r})").startswith(
        "Permission"
    )
    assert "HOME" not in confined.execute("import os\nprint(list(os.environ))")
    assert still_passes(confined)


def test_code_cannot_change_a_file_start_a_process_or_lift_its_limits(confined, tmp_path):
    (tmp_path / "mine").write_text("mine")
    mine = repr(str(tmp_path / "mine"))
    for attempt in (
        f"posix.open({mine}, os.O_WRONLY)",
        f"posix.truncate({mine}, 0)",
        f"posix.chmod({mine}, 0)",
        f"posix.unlink({mine})",
        "posix.fork()",
        "posix.kill(os.getpid(), 0)",
        "limits = modules['resource']; limits.setrlimit(limits.RLIMIT_AS, (-1, -1))",
    ):
        assert last_line(confined, MODULES + attempt).startswith(
            ("PermissionError", "ValueError: not allowed")
        )
    assert (tmp_path / "mine").read_text() == "mine"


def test_code_cannot_reach_a_server(confined):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"{MODULES}modules['_socket'].socket().connect({server.getsockname()!r})"
        assert last_line(confined, connect).startswith("PermissionError")
