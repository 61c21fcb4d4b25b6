import pydoc

import pytest
from made_up import people

import sosie
from sosie.options import SynthesisOptions


@pytest.mark.parametrize("convert", ["clone", "to_pandas", "to_arrow"])
def test_the_table_is_of_the_kind_that_was_given(convert):
    given = getattr(people(200), convert)()
    made = sosie.synthesize(given, seed=0, audit=False).table
    assert type(made) is type(given)
    assert made.shape == given.shape


def test_saving_never_replaces_the_input(tmp_path):
    people(100).write_csv(tmp_path / "in.csv")
    release = sosie.synthesize(tmp_path / "in.csv", audit=False)
    with pytest.raises(sosie.InputError, match="also an input"):
        release.save(tmp_path / "in.csv")
    release.save(tmp_path / "out.csv")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 101


@pytest.mark.parametrize("options", [{"k": 2.5}, {"k": True}, {"method": "gan"}, {"seed": -1}])
def test_wrong_settings_are_refused(options):
    with pytest.raises(sosie.InputError):
        sosie.synthesize(people(100), **options)


def test_a_wrong_keyword_is_named_with_the_nearest_option():
    with pytest.raises(TypeError, match=r"synthesize\(\) has no option 'kep'. Did you mean 'keep'"):
        sosie.synthesize(people(100), kep="y ~ x")
    with pytest.raises(TypeError, match="no option 'k'"):
        sosie.tune(people(100), k=5)


def test_tables_may_be_given_by_name():
    assert sosie.synthesize(table=people(100), rows=30, audit=False).table.height == 30


def test_help_shows_each_option_with_its_default_and_meaning():
    shown = pydoc.render_doc(sosie.synthesize, renderer=pydoc.plaintext)
    assert "(table: object, *, " in shown and "audit: bool = True" in shown
    for name, option in SynthesisOptions.declared().items():
        assert f"{name}: {option.help}" in shown
