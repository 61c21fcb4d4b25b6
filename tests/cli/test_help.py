"""What all the commands have in common."""

import os
import shlex
import subprocess
import sys
from collections import defaultdict

import pytest
from command_line import COMMANDS, parse

from sosie import errors as extras

# `request verify --key` is a public key, `audit --pairs` an input, and the seed of `randomise`
# needs a stronger warning. The reason for a rejection, unlike an approval, reaches the researcher.
OWN_HELP = {
    ("risk", "--person"),
    ("request verify", "--key"),
    ("audit", "--pairs"),
    ("survey randomise", "--seed"),
    ("site reject", "--why"),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_that_parses(run, name):
    done = run(*name.split(), "--help")
    example = done.out.split("Example:\n")[1].splitlines()[0].strip()
    assert done.code == 0 and example.startswith(f"sosie {name}")
    parse(shlex.split(example)[1:])


def test_an_option_has_one_help():
    helps = defaultdict(set)
    for name, command in COMMANDS.items():
        for parameter in command.params:
            assert parameter.help, (name, parameter.name)
            flag = parameter.opts[0]
            if flag.startswith("--") and (name, flag) not in OWN_HELP:
                helps[flag].add(parameter.help)
    assert {flag: texts for flag, texts in helps.items() if len(texts) > 1} == {}


def test_a_group_alone_lists_its_commands(run):
    done = run("site")
    assert done.code == 0 and "reset-secret" in done.out


def test_a_mistake_points_to_the_commands_own_help(refused):
    assert refused("survey", "plan").endswith(". See sosie survey plan --help.\n")


def test_completion(run, capsys, monkeypatch):
    monkeypatch.setenv("_SOSIE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "sosie tune people.csv --context p")
    monkeypatch.setenv("COMP_CWORD", "4")
    with pytest.raises(SystemExit):
        run()
    assert capsys.readouterr().out.split() == ["partner"]


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("site init hospital", "servers"),
        ("request verify result --key site.pub", "servers"),
        ("survey serve survey.toml", "servers"),
        ("workbench", "servers"),
        ("synthesize people.csv -o out.sav", "stats-formats"),
    ],
)
def test_a_missing_extra_names_the_install_command(refused, monkeypatch, command, extra):
    monkeypatch.setitem(extras.LIBRARIES, extra, ("not_installed",))
    assert f'pip install ".[{extra}]"' in refused(*command.split())


def test_help_loads_no_heavy_library():
    program = "import sys; from sosie.cli import main; main(['--help']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "polars", "scipy", "numba", "fastapi", "distributed"} & set(loaded)


def test_a_closed_pipe_ends_quietly(clinic):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "sosie", "survey", "plan", clinic.with_name("survey.toml")]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "")


def test_an_interruption_ends_quietly(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("sosie.api.inspection.inspect", interrupt)
    done = run("inspect", "people.csv")
    assert (done.code, done.err) == (130, "")


def test_only_commands_that_take_a_schema_speak_of_one(refused, clinic, tmp_path):
    (tmp_path / "reports.csv").write_text("drinks,sleep\n" + "1,7\n" * 30 + "many,8\n")
    (tmp_path / "schema.toml").write_text('[columns.drinks]\nkind = "number"\n')
    (tmp_path / "words.csv").write_text("drinks,sleep\n" + "few,7\nmany,8\n" * 15)
    assert "schema" in refused("tune", "words.csv", "--schema", "schema.toml")
    line = refused("survey", "estimate", clinic.with_name("survey.toml"), "reports.csv")
    assert "line 32" in line and "schema" not in line


@pytest.mark.parametrize("group", ["", "survey", "site", "request"])
def test_a_list_of_commands_has_whole_sentences(run, group):
    assert "..." not in run(*group.split(), "--help").out.split("Commands:")[1]
