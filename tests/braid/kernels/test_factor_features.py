import numpy as np
import pytest

from braid.kernels.factor_features import compare_in_bands, compare_with_history

ITEMS = np.int32([0, 9, 4])


def table(width):
    """Return ten vectors, and a table that has the last of them in its live part."""
    vectors = np.random.default_rng(0).standard_normal((10, width), np.float32)
    return vectors, (vectors[:9], vectors[9:], np.int32([-1] * 9 + [0]))


def unit(vectors):
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-30)


@pytest.mark.parametrize("width", [5, 40, 128])
def test_bands_are_the_products_of_the_leading_factors_and_the_cosine_of_the_rest(width):
    vectors, overlaid = table(width)
    user = vectors[1]
    found = np.empty((4, 3), np.float32)
    compare_in_bands(*overlaid, ITEMS, user, found)

    products = [vectors[ITEMS, :end] @ user[:end] for end in (8, 32, 96)]
    np.testing.assert_allclose(found[:3] * np.abs(found[:3]), products, atol=1e-4)
    np.testing.assert_allclose(found[3], unit(vectors[ITEMS, 32:]) @ unit(user[32:]), atol=1e-5)


@pytest.mark.parametrize("history", [[], [9], [1, 2, 3, 5, 9]])
def test_the_cosines_with_a_history_equal_those_of_numpy(history):
    vectors, overlaid = table(20)
    random = np.random.default_rng(1)
    weights = random.random((len(history), 2), np.float32)
    strengths = 1 + 9 * random.random(20, np.float32)
    found = np.empty((4, 3), np.float32)
    compare_with_history(*overlaid, ITEMS, np.int32(history), weights, strengths, found)

    interest = weights[:, 0]
    asked = vectors[ITEMS]
    known = vectors[history]
    cosines = (unit(known) @ unit(asked).T).clip(0)
    expected = [
        cosines.max(0, initial=0),
        np.sqrt(interest @ cosines**4),
        unit(asked) @ unit(interest @ unit(known)),
        unit(asked / strengths**0.5) @ unit(interest @ known / strengths**0.5),
    ]
    np.testing.assert_allclose(found, expected, atol=1e-5)
