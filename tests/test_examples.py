"""The folder examples is what `sosie example` writes."""

from pathlib import Path

from sosie.cli import main


def test_the_command_writes_the_checkouts_examples(clinic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["example"]) == main(["example"]) == 0
    written, kept = (
        {file.name: file.read_text() for file in folder.glob("*.*")}
        for folder in (Path("examples"), clinic.parent)
    )
    assert written == kept


def test_a_file_of_ones_own_is_not_replaced(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("examples").mkdir()
    (own := Path("examples/survey.toml")).write_text("mine")
    assert main(["example"]) == 2 and "survey.toml" in capsys.readouterr().err
    assert own.read_text() == "mine" and list(own.parent.iterdir()) == [own]
