import numpy as np
import pytest

import sosie


@pytest.mark.parametrize(("tool", "independent_auc"), [("avatar", 0.721), ("synthpop", 0.823)])
def test_published_tables_of_the_trial_fail(reference, tool, independent_auc):
    audits = [
        sosie.audit(
            reference / "splits" / f"actg175_{i}_train.csv",
            reference / "published" / f"actg175_{i}_{tool}.csv",
            holdout=reference / "splits" / f"actg175_{i}_holdout.csv",
            seed=0,
        ).to_dict()
        for i in range(5)
    ]
    assert {audit["verdict"] for audit in audits} == {"fail"}
    assert np.mean([a["privacy"]["membership"]["value"] for a in audits]) >= independent_auc - 0.02


def test_published_avatars_are_as_hidden_as_their_paper_says(reference):
    paired = reference / "published" / "actg175_avatar_paired.csv"
    found = sosie.audit(reference / "actg175.csv", paired, pairs=range(2139)).closeness
    assert found.hidden_rate == pytest.approx(0.92, abs=0.02)
    assert found.local_cloaking == pytest.approx(7, abs=2)
