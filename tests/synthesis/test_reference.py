"""Figures on the ACTG 175 trial, measured with code that shares nothing with sosie's."""

import numpy as np
import pandas as pd
import pytest
from made_up import synthetic
from scipy.spatial.distance import cdist
from statsmodels.duration.hazard_regression import PHReg

import sosie


@pytest.fixture(scope="module")
def trial(reference):
    return pd.read_csv(reference / "actg175.csv", sep=";").drop(columns="pidnum")


def log_hazard_ratios(table):
    arms = np.column_stack([table["arms"] == arm for arm in (1, 2, 3)]) * 1.0
    return PHReg(table["days"], arms, table["cens"], ties="efron").fit().params


def spread(real, made):
    varied = [name for name in real if real[name].nunique() > 2]
    return (made[varied].std() / real[varied].std()).mean()


def points(real, table):
    parts = []
    for name, true in real.items():
        if true.nunique() > 10:
            parts.append(((table[name] - true.mean()) / true.std()).fillna(0))
        else:
            shares = true.value_counts(normalize=True)
            parts += [((table[name] == v) - p) / np.sqrt(p) for v, p in shares.items()]
    return np.column_stack(parts)


def hidden_rate(real, paired):
    axes = np.linalg.svd(points(real, real), full_matrices=False)[2][:5].T
    distances = cdist(points(real, real) @ axes, points(real, paired) @ axes)
    return np.mean(distances.argmin(axis=1) != np.arange(len(real)))


@pytest.mark.parametrize(("method", "limit"), [("avatar", 0.055), ("trees", 0.06)])
def test_the_trial_keeps_its_result(trial, method, limit):
    errors = np.array([log_hazard_ratios(synthetic(trial, s, method=method)) for s in range(25)])
    errors -= log_hazard_ratios(trial)
    assert np.abs(errors).mean() <= limit
    assert method == "trees" or np.abs(errors.mean(axis=0)).max() <= 0.06


def test_classic_behaves_like_the_published_method(trial, reference):
    release = sosie.synthesize(trial, method="classic", seed=0, audit=False)
    published = pd.read_csv(reference / "published" / "actg175_avatar_paired.csv")
    assert 0.76 <= spread(trial, release.table) <= 0.83
    ours = hidden_rate(trial, release.table.iloc[np.argsort(release.pairs)])
    assert ours == pytest.approx(hidden_rate(trial, published), abs=0.03)


def test_a_higher_k_protects_more_and_keeps_less(trial):
    members, others = trial.iloc[::2], trial.iloc[1::2]

    def error(table):
        gaps = table.corr(numeric_only=True) - members.corr(numeric_only=True)
        return gaps.abs().mean(axis=None)

    def figures(k):
        made = [synthetic(members, seed, k=k) for seed in range(3)]
        audits = [sosie.audit(members, made[seed], holdout=others, seed=seed) for seed in range(3)]
        leaks = [audit.privacy.attacks["membership"].estimate.value for audit in audits]
        return np.array([np.mean(leaks), np.mean([error(table) for table in made])])

    leak, errors = figures(3) - figures(240)
    assert leak > 0.01
    assert errors < -0.005
