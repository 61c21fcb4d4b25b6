import numpy as np
import pytest

from sosie.stats.projection import fit_projection
from sosie.table import Column, Kind, Table


@pytest.mark.parametrize("labels", [12, 600])
def test_the_first_component_is_that_of_the_dense_analysis(labels):
    rng = np.random.default_rng(0)
    code = rng.permutation(np.arange(3000) % labels)
    numbers = code / labels + rng.normal(0, 0.2, (3, 3000))
    columns = [Column(name, Kind.NUMBER) for name in "abc"]
    columns.append(Column("d", Kind.LABEL, labels=tuple(map(str, range(labels)))))
    table = Table(tuple(columns), np.vstack([numbers, code]))
    one_hot = np.eye(labels)[code]
    dense = np.hstack([numbers.T / numbers.std(axis=1), one_hot / np.sqrt(one_hot.mean(axis=0))])
    left, lengths, _ = np.linalg.svd(dense - dense.mean(axis=0), full_matrices=False)
    found = fit_projection(table)(table)
    assert found.shape == (3000, 5)
    assert np.allclose(np.abs(found[:, 0]), np.abs(left[:, 0] * lengths[0]), atol=1e-3)
