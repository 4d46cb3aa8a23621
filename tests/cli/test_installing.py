import shutil
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from tests.support.commands import environment

ROOT = Path(__file__).parents[2]


def test_the_demo_runs_from_a_wheel_installed_elsewhere(tmp_path):
    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment(), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    uv = find_uv_bin()
    run(uv, "build", "--wheel", "--python", sys.executable, "--out-dir", "dist", ROOT)
    run(uv, "venv", "--python", sys.executable, "env")
    run(uv, "pip", "install", "--python", "env", *(tmp_path / "dist").glob("*.whl"))
    assert "gullible" in run(
        tmp_path / "env" / "bin" / "backdrop", "demo", "--suite", "agentdojo", "--tasks", "slack_7"
    )
    shutil.rmtree(tmp_path / "env")


def test_help_imports_nothing_heavy():
    heavy = "{'pydantic', 'pydantic_ai', 'scipy', 'numpy'}"
    script = f"import sys, backdrop.cli.app; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
