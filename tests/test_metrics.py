"""Every score against scikit-learn and scipy, on label maps that Hypothesis makes up."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, f1_score, jaccard_score

from ocl_nb.metrics.evaluation import PROTOCOLS, score_labels

seeded = settings(derandomize=True, deadline=None, max_examples=80, database=None)


@st.composite
def label_maps(draw):
    """A truth and an answer (B, H, W), with gaps in their ids and sometimes only one id."""
    shape = draw(st.tuples(st.integers(1, 3), st.integers(1, 9), st.integers(1, 9)))
    ids = st.lists(st.sampled_from([0, 0, 1, 2, 3, 5, 31, 255, 70_000]), min_size=1, max_size=5)
    return tuple(draw(arrays(np.int64, shape, elements=st.sampled_from(draw(ids)))) for _ in "ab")


def scored(truth, found, protocol="standard"):
    return score_labels(torch.tensor(truth), torch.tensor(found), protocol)


def ious(truth, found):
    """Between each true id and each found id that occur, in rising order."""
    ids = np.unique(found)
    masks = found.reshape(-1, 1) == ids
    rows = [np.broadcast_to(truth.reshape(-1, 1) == i, masks.shape) for i in np.unique(truth)]
    if len(ids) == 1:  # scikit-learn would read one column as two classes
        return np.array([[jaccard_score(row[:, 0], masks[:, 0])] for row in rows])
    return np.array([jaccard_score(row, masks, average=None) for row in rows])


def outline(mask):
    high, low = (
        f(mask, 3, mode="nearest") for f in (ndimage.maximum_filter, ndimage.minimum_filter)
    )
    return (high != low).ravel()


@seeded
@given(label_maps())
def test_ari_is_scikit_learns(maps):
    scores = scored(*maps)
    for truth, found, ari, fg in zip(*maps, scores["ari"], scores["fg_ari"], strict=True):
        assert ari.item() == pytest.approx(adjusted_rand_score(truth.ravel(), found.ravel()))
        objects = truth[truth > 0]
        expected = (
            adjusted_rand_score(objects, found[truth > 0]) if len(set(objects)) > 1 else np.nan
        )
        assert fg.item() == pytest.approx(expected, nan_ok=True)


@seeded
@given(label_maps())
def test_miou_and_recall_follow_scipys_matching(maps):
    scores, padded = scored(*maps), scored(*maps, "slotaug")["miou"]
    for index, (truth, found) in enumerate(zip(*maps, strict=True)):
        table = ious(truth, found)
        best = table[linear_sum_assignment(table, maximize=True)].sum()
        assert scores["miou"][index].item() == pytest.approx(best / len(table))
        assert padded[index].item() == pytest.approx(best / 7)
        hits = table[np.unique(truth) > 0].max(1) >= 0.5
        assert scores["recall"][index].item() == pytest.approx(hits.mean() if len(hits) else 1)


@seeded
@given(label_maps())
def test_boundf_is_the_f1_of_scipys_outlines(maps):
    for truth, found, score in zip(*maps, scored(*maps)["boundf"], strict=True):
        each = []  # where two segments tie for an object, either may be its partner
        for label, row in zip(np.unique(truth), ious(truth, found), strict=True):
            partners = np.unique(found)[np.isclose(row, row.max())]
            pairs = [(outline(truth == label), outline(found == other)) for other in partners]
            each += [[f1_score(*pair, zero_division=1) for pair in pairs]] * int(label > 0)
        low, high = (np.mean([*map(pick, each)] or [1]) for pick in (min, max))
        assert low - 1e-6 <= score <= high + 1e-6


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("side", [1, 6])
def test_empty_and_one_object_scenes_have_scores(protocol, side):
    empty, full = np.zeros((1, side, side), int), np.ones((1, side, side), int)
    one = empty.copy()
    one[0, :2, :2] = 1
    for truth in (empty, full, one):
        for found in (empty, full, one):
            for name, values in scored(truth, found, protocol).items():
                if name == "fg_ari" and protocol != "dinosaur":  # it needs two objects
                    assert values.isnan().all()
                    continue
                assert values.isfinite().all()
                if truth is found and (name, protocol) != ("miou", "slotaug"):
                    assert (values == 1).all(), name
