import numpy as np
import polars as pl
import pytest
from made_up import synthetic

import sosie


def hands(left):
    return pl.DataFrame({"hand": ["left"] * left + ["right"] * (100 - left)})


def kept_hand(left, k, seeds=20):
    """For each run and each real person, whether their avatar has their hand."""
    real, kept = hands(left), np.empty((seeds, 100), bool)
    for seed in range(seeds):
        release = sosie.synthesize(real, method="classic", k=k, seed=seed, audit=False)
        kept[seed, release.pairs] = release.table["hand"] == real["hand"].gather(release.pairs)
    return kept


@pytest.mark.parametrize("k", [2, 20, 49])
def test_fifty_alike_keep_their_hand_below_k_50(k):
    assert kept_hand(50, k).all()


def test_some_change_hands_past_k_50():
    assert 1 - kept_hand(50, 60, seeds=60).mean() == pytest.approx(0.13, abs=0.025)


def test_five_left_handed_fade_as_k_grows():
    shares = [kept_hand(5, k, seeds=60)[:, :5].mean() for k in (2, 4, 6, 12, 50)]
    assert shares[:2] == [1, 1]
    assert 1 > shares[2] > shares[3] > shares[4]


@pytest.mark.parametrize("method", ["avatar", "classic", "trees"])
@pytest.mark.parametrize("k", [2, 3, 10, 50, 99, 100])
def test_a_lone_left_hander_never_appears(method, k):
    coded = pl.DataFrame({"hand": [1] + [0] * 99})
    for seed in range(5):
        assert set(synthetic(hands(1), seed, method=method, k=k)["hand"]) == {"right"}
        assert set(synthetic(coded, seed, method=method, k=k)["hand"]) == {0}
