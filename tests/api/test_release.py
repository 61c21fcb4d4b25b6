import pytest
from made_up import people

import sosie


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
