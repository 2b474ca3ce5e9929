import numpy as np
import pytest

from whenwhere.reports import run_plots


@pytest.mark.parametrize("projection", ["PCA", "t-SNE"])
def test_both_projections_keep_two_domains_apart(monkeypatch, projection):
    monkeypatch.setattr(run_plots, "PROJECTION", projection)
    domain = np.repeat([0, 1], 10)
    placed = run_plots._project(np.random.default_rng(0).normal(size=(20, 16)) + 5 * domain[:, None])
    nearest = np.linalg.norm(placed[:, None] - placed, axis=-1).argsort(axis=1)[:, 1]
    assert placed.shape == (20, 2)
    assert np.array_equal(domain[nearest], domain)
