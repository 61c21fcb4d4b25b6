import subprocess
import sys
from pathlib import Path

import pytest

from sosie.cli import main

SURVEY = """title = "Exams\\u001b[2J"
[[question]]
name = "cheated"
text = "Triché\\u00a0?\\u009b\\u202e"
kind = "yes_no"
"""


def test_no_escape_code_reaches_the_terminal(tmp_path, capsys):
    (survey := tmp_path / "survey.toml").write_text(SURVEY, encoding="utf-8")
    assert main(["survey", "plan", str(survey)]) == 0
    assert main(["survey", "plan", str(survey), "--\x1b[2J"]) == 2
    out, err = capsys.readouterr()
    assert "Exams\\x1b[2J" in out
    assert "Triché\xa0?\\x9b\\u202e" in out
    assert not set(out + err) & set("\x1b\x9b\u202e")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(("redirect", "cause"), [(">/dev/full", "No space"), (">&-", "closed")])
def test_a_stdout_that_takes_nothing_gives_one_line(redirect, cause):
    command = ["sh", "-c", f'"$0" -m sosie --version {redirect}', sys.executable]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert cause in line
