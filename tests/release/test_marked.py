import zipfile

import polars as pl
import pyreadstat
import pytest
from made_up import people

import sosie
from sosie.table import encode, load

REMARKS = {
    "parquet": lambda path: pl.read_parquet_metadata(path)["comment"],
    "xlsx": lambda path: zipfile.ZipFile(path).read("docProps/core.xml").decode(),
    "sav": lambda path: pyreadstat.read_sav(path, metadataonly=True)[1].file_label,
    "dta": lambda path: pyreadstat.read_dta(path, metadataonly=True)[1].file_label,
}


@pytest.fixture(scope="module")
def release():
    return sosie.synthesize(people(60), seed=0, audit=False)


@pytest.mark.parametrize("suffix", REMARKS)
def test_a_format_with_metadata_says_that_it_is_synthetic(release, suffix, tmp_path):
    release.save(path := tmp_path / f"shared.{suffix}")
    assert "Synthetic data made by sosie, not records of real people." in REMARKS[suffix](path)


def test_risk_takes_no_table_with_invented_identifiers_for_real_people():
    real = people(60).with_columns(patient_id=pl.int_range(1000, 1060))
    made = sosie.synthesize(
        real, schema={"columns": {"patient_id": {"role": "invent"}}}, audit=False
    )
    with pytest.raises(sosie.InputError, match="says that it is a synthetic table"):
        sosie.risk(made.table.write_csv().encode(), known="age", population=60)
    assert sosie.risk(real, known="age", population=60).answer.finding != "few"


@pytest.mark.parametrize("suffix", [*REMARKS, "rds"])
def test_risk_takes_no_marked_table_for_real_people(release, suffix, tmp_path):
    release.save(marked := tmp_path / f"shared.{suffix}")
    with pytest.raises(sosie.InputError, match="says that it is a synthetic table"):
        sosie.risk(marked, known="age", population=60)
    source, plain = load(people(60)), tmp_path / f"real.{suffix}"
    plain.write_bytes(encode(source.table, source.form, plain))
    assert sosie.risk(plain, known="age", population=60).answer.finding == "singled_out"
