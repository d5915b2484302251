from copy import deepcopy
from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy.special import expit, logsumexp

from braid.arrays import CSRMatrix
from braid.kernels.sequence import gap_buckets
from braid.model.sequence import Encoder, weigh_content
from braid_trainer.models.default.sequence import Sequences, fit_sequence
from braid_trainer.models.default.sequence.batches import epoch_batches
from braid_trainer.models.default.sequence.hyperparameters import choose_hyperparameters
from braid_trainer.models.default.sequence.negatives import NegativeSampler
from braid_trainer.models.default.sequence.network import forward
from braid_trainer.models.default.sequence.objective import Objective
from braid_trainer.models.default.sequence.parameters import Parameters, initial_parameters

SECOND = 10**6
DAY = 86_400 * SECOND
ITEMS = 40


def sequences_of(histories, types=None, times=None):
    items = np.concatenate([np.empty(0), *histories]).astype(np.int32)
    return Sequences(
        np.cumsum([0, *map(len, histories)]),
        items,
        np.zeros_like(items) if types is None else np.ravel(types).astype(np.int32),
        np.arange(len(items)) * SECOND if times is None else np.ravel(times),
    )


def content_of(rows):
    return CSRMatrix.ones([np.array(row, np.int32) for row in rows])


def no_content(items=ITEMS):
    return content_of([[]] * items)


def logits(model, history, types=None, times=None):
    types = np.zeros(len(history), np.int32) if types is None else np.array(types)
    times = np.arange(len(history)) * SECOND if times is None else np.array(times)
    query = model.encode(model.item_vectors[history], types, times)
    return model.item_vectors @ query + model.item_bias


def best_unseen(model, history, **context):
    scores = logits(model, history, **context)
    scores[history] = -np.inf
    return scores.argmax()


def walks(users):
    """Simulated users who each go five steps along a ring of items."""
    firsts = np.random.default_rng(0).integers(ITEMS, size=users)
    return list((firsts[:, None] + np.arange(5)) % ITEMS)


def follows_the_ring(model):
    predicted = [best_unseen(model, [item]) for item in range(ITEMS)]
    return predicted == [(item + 1) % ITEMS for item in range(ITEMS)]


@pytest.fixture(scope="module")
def ring():
    return fit_sequence(sequences_of(walks(300)), no_content(), seed=0)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def plain_queries(encoder, inputs, batch, scale):
    """The encoder, written plainly."""
    stream = inputs + encoder.type_vectors[batch.event_types] + encoder.gap_vectors[batch.gaps]
    length = np.sqrt(stream.shape[1])
    for block in range(len(encoder.gate_weights)):
        normalized = unit(stream) * length
        gates = expit(normalized @ encoder.gate_weights[block] + encoder.gate_bias[block])
        values = normalized @ encoder.value_weights[block]
        states = []
        for gate, value, start in zip(gates, values, batch.starts, strict=True):
            states.append((1 - gate) * (0 if start else states[-1]) + gate * value)
        stream = stream + np.array(states) @ encoder.state_weights[block]

        hidden = unit(stream) * length @ encoder.hidden_weights[block] + encoder.hidden_bias[block]
        stream = stream + np.maximum(hidden, 0) @ encoder.output_weights[block]
    return unit(stream) * scale


def plain_loss(parameters, content, batch, sequences, settings):
    """The sampled softmax loss, written plainly."""
    vectors = unit(parameters.own_vectors + content @ parameters.term_vectors)
    queries = plain_queries(parameters.encoder, vectors[batch.inputs], batch, settings.scale)
    loss = 0
    for row, scores in enumerate(queries @ vectors.T + parameters.item_bias):
        event = batch.events[row]
        excluded = [batch.targets[row]]
        if settings.exclude_seen:
            excluded.extend(sequences.items[sequences.indptr[sequences.users[event]] : event + 1])
        negatives = scores[batch.negatives] + batch.corrections
        target = scores[batch.targets[row]]
        loss += logsumexp([target, *negatives[~np.isin(batch.negatives, excluded)]]) - target
    return loss


def random_problem(**changes):
    """Random histories, content and weights, for two blocks."""
    rng = np.random.default_rng(0)
    histories = [rng.integers(ITEMS, size=length) for length in (2, 12, 5, 9, 3)]
    times = np.cumsum(10 ** rng.integers(3, 12, size=31))
    sequences = sequences_of(histories, rng.integers(3, size=31), times)
    content = weigh_content(content_of([rng.permutation(6)[:3] for _ in range(ITEMS)]))
    settings = replace(
        choose_hyperparameters(sequences),
        blocks=2,
        dimensions=32,
        state_width=64,
        negatives=12,
        input_dropout=0,
        query_dropout=0,
        **changes,
    )
    parameters = initial_parameters(sequences, ITEMS, 6, settings, rng)
    for array in flattened(parameters):
        array += rng.normal(0, 0.1, array.shape)
    (batch,) = epoch_batches(sequences, parameters.own_vectors, settings, rng)
    return sequences, content, settings, parameters, batch


def flattened(parameters):
    return [*parameters[:3], *parameters.encoder.arrays]


@pytest.mark.parametrize("exclude_seen", [False, True])
def test_the_gradient_matches_finite_differences(exclude_seen):
    problem = random_problem(exclude_seen=exclude_seen, max_history=4)
    sequences, content, settings, parameters, batch = problem
    rng = np.random.default_rng(1)
    gradient = Objective(content, settings, rng).gradient(parameters, batch)

    def loss(index, change):
        arrays = [array.astype(np.float64) for array in flattened(parameters)]
        arrays[index] += change
        moved = Parameters(*arrays[:3], Encoder(*arrays[3:]))
        return plain_loss(moved, content.csr(6), batch, sequences, settings)

    rows = [gradient.items, gradient.items, gradient.terms, *[slice(None)] * 9]
    for index, derivatives in enumerate(flattened(gradient.values)):
        direction = rng.normal(size=flattened(parameters)[index].shape)
        expected = (loss(index, 1e-6 * direction) - loss(index, -1e-6 * direction)) / 2e-6
        assert np.sum(derivatives * direction[rows[index]]) == pytest.approx(expected, rel=2e-3)


def test_encode_gives_the_mean_logits_of_the_members_forward_passes(ring):
    sequences, _, settings, parameters, batch = random_problem()
    other = Encoder(*(-array for array in parameters.encoder.arrays))
    members = [(parameters.encoder, unit(parameters.own_vectors))]
    members.append((other, unit(parameters.own_vectors[::-1])))
    expected = np.mean(
        [
            forward(encoder, vectors[batch.inputs], batch, settings.scale)[0] @ vectors.T
            for encoder, vectors in members
        ],
        axis=0,
    )

    model = replace(
        ring,
        encoders=(parameters.encoder, other),
        item_vectors=np.hstack([vectors for _, vectors in members]) / 2**0.5,
        item_bias=np.zeros(ITEMS),
    )
    for row, event in enumerate(batch.events):
        history = slice(sequences.indptr[sequences.users[event]], event + 1)
        found = logits(model, *(column[history] for column in sequences[1:]))
        np.testing.assert_allclose(found, expected[row], atol=1e-4)


def test_gaps_fall_in_buckets_that_grow_fourfold():
    seconds = np.cumsum([0, 0, 1, 3, 4, 16, -5, 10**12])
    buckets = np.empty(8, np.int32)
    gap_buckets(seconds * SECOND, np.arange(8) == 0, buckets)
    assert buckets.tolist() == [0, 1, 2, 2, 3, 4, 1, 15]


@pytest.mark.parametrize("clusters", [1, 4])
def test_an_epoch_holds_each_transition_once_in_unbroken_windows(clusters):
    rng = np.random.default_rng(0)
    sequences = sequences_of(np.split(np.arange(300), [1, 3, 3, 40, 45, 200]))
    settings = replace(choose_hyperparameters(sequences), max_history=7, clusters=clusters)
    batches = epoch_batches(sequences, rng.standard_normal((300, 16), np.float32), settings, rng)

    targets = np.concatenate([batch.targets for batch in batches])
    assert sorted(targets) == sorted(set(range(300)) - {0, 1, 3, 40, 45, 200})
    for batch in batches:
        assert batch.starts[0]
        assert (batch.targets == batch.inputs + 1).all()
        assert (np.diff(batch.inputs)[~batch.starts[1:]] == 1).all()
        assert np.diff(np.flatnonzero(batch.starts), append=len(batch.starts)).max() <= 7


def test_negatives_are_drawn_as_often_as_their_corrections_say():
    rng = np.random.default_rng(0)
    shares = np.array([0.6, 0.2, 0.1, 0.05, 0.05, 0], np.float32)
    sampler = NegativeSampler(shares, 3, rng.permutation(6))
    counts = np.array([np.bincount(sampler.draw(rng), minlength=6) for _ in range(2000)])
    assert counts.max() == 1
    chances = np.exp(-sampler.corrections(np.arange(5)))
    np.testing.assert_allclose(counts.mean(axis=0), [*chances, 0], atol=0.03)


def test_a_planted_order_is_recovered(ring):
    assert follows_the_ring(ring)


def test_a_planted_order_is_recovered_with_the_settings_for_large_data():
    sequences = sequences_of(walks(300))
    settings = replace(
        choose_hyperparameters(sequences),
        members=1,
        blocks=2,
        clusters=4,
        negatives=16,
        start_from_cooccurrence=True,
    )
    assert follows_the_ring(fit_sequence(sequences, no_content(), seed=0, settings=settings))


def test_the_same_data_and_seed_give_the_same_model(ring):
    again = fit_sequence(sequences_of(walks(300)), no_content(), seed=0)
    np.testing.assert_equal(astuple(again), astuple(ring))


def test_an_earlier_item_decides_what_follows_a_shared_one():
    model = fit_sequence(sequences_of([[0, 2, 3], [1, 2, 4]] * 100), no_content(5), seed=0)
    assert logits(model, [0, 2])[3:].argmax() == 0
    assert logits(model, [1, 2])[3:].argmax() == 1


def test_the_type_of_an_event_decides_what_follows_it():
    sequences = sequences_of([[0, 1], [0, 2]] * 200, types=[[1, 1], [3, 1]] * 200)
    model = fit_sequence(sequences, no_content(3), seed=0)
    assert best_unseen(model, [0], types=[1]) == 1
    assert best_unseen(model, [0], types=[3]) == 2
    for unknown in (-1, 0, 99):
        assert (logits(model, [0], types=[unknown]) == logits(model, [0], types=[1])).all()


def test_the_gap_before_an_event_decides_what_follows_it():
    quick = [0, SECOND, 2 * SECOND]
    slow = [0, DAY, DAY + SECOND]
    sequences = sequences_of([[0, 1, 2], [0, 1, 3]] * 200, times=[quick, slow] * 200)
    model = fit_sequence(sequences, no_content(4), seed=0)
    assert best_unseen(model, [0, 1], times=quick[:2]) == 2
    assert best_unseen(model, [0, 1], times=slow[:2]) == 3


def test_no_order_is_learned_from_simultaneous_events():
    sequences = sequences_of([[0, 1, 2]] * 300, times=np.zeros(900, np.int64))
    after_first = logits(fit_sequence(sequences, no_content(3), seed=0), [0])
    assert after_first[1] == pytest.approx(after_first[2], abs=0.5)


def test_a_basket_predicts_its_own_rest_and_the_next_basket():
    sequences = sequences_of([[0, 1, 2, 3, 4]] * 200, times=[[0, 0, DAY, DAY, 2 * DAY]] * 200)
    settings = choose_hyperparameters(sequences)
    batches = epoch_batches(sequences, np.zeros((5, 16)), settings, np.random.default_rng(0))
    pairs = {pair for batch in batches for pair in zip(batch.inputs, batch.targets, strict=True)}
    assert pairs == {(0, 1), (1, 0), (2, 3), (3, 2), (0, 2), (0, 3), (1, 2), (1, 3), (2, 4), (3, 4)}


def test_an_empty_history_leaves_the_biases(ring):
    assert (logits(ring, []) == ring.item_bias).all()


def test_an_item_without_events_is_placed_by_its_content():
    rng = np.random.default_rng(0)
    histories = [4 * rng.permutation(10)[:4] + user % 4 for user in range(200)]
    content = content_of([[item % 4] for item in range(ITEMS + 4)] + [[]])
    model = fit_sequence(sequences_of(histories), content, seed=0, content_width=5)

    new = np.arange(ITEMS, ITEMS + 5)
    np.testing.assert_allclose(model.item_vectors[new], model.embed(content.take(new)), atol=1e-6)
    assert (model.item_bias[new] == np.float32(model.new_item_bias)).all()
    assert not model.item_vectors[-1].any()
    assert [logits(model, [tag, tag + 4])[new].argmax() for tag in range(4)] == [0, 1, 2, 3]
    assert model.embed(content_of([[4]])).any()
    with pytest.raises(ValueError, match="more columns"):
        model.embed(content_of([[5]]))


def test_a_continuation_learns_new_items_and_keeps_the_rest(ring):
    before = deepcopy(astuple(ring))
    sequences = sequences_of(walks(300) + [[ITEMS, ITEMS + 1]] * 15)
    model = fit_sequence(sequences, no_content(ITEMS + 2), seed=0, start=ring)

    assert best_unseen(model, [ITEMS]) == ITEMS + 1
    assert follows_the_ring(model)
    assert logits(model, [7])[:ITEMS].std() == pytest.approx(logits(ring, [7]).std(), rel=0.15)
    np.testing.assert_equal(astuple(ring), before)


def test_a_continuation_with_nothing_new_does_not_train_on_the_old_events_again(ring):
    model = fit_sequence(sequences_of(walks(300)), no_content(), seed=1, start=ring)
    np.testing.assert_allclose(logits(model, [3, 4]), logits(ring, [3, 4]), atol=1e-4)


def test_one_wrong_clock_does_not_make_later_events_look_old():
    sequences = sequences_of(walks(300))
    sequences.times[-1] = 100_000 * DAY
    assert fit_sequence(sequences, no_content(), seed=0).latest_time < DAY


def test_large_baskets_and_long_histories_get_one_network():
    short = sequences_of(walks(300))
    baskets = short._replace(times=np.zeros_like(short.times))
    long = sequences_of([np.arange(ITEMS)] * 30)
    assert [choose_hyperparameters(each).members for each in (short, baskets, long)] == [3, 1, 1]


def test_a_continuation_without_events_changes_nothing():
    content = content_of([[item % 3] for item in range(ITEMS)])
    start = fit_sequence(sequences_of(walks(100)), content, seed=0)
    model = fit_sequence(sequences_of([]), content, seed=1, start=start)
    np.testing.assert_allclose(logits(model, [3, 4]), logits(start, [3, 4]), atol=1e-4)


@pytest.mark.parametrize("histories", [[], [[]], [[1], [2]], [[1, 1]], [[], [0, 1], []]])
def test_the_least_data_gives_finite_logits(histories):
    model = fit_sequence(sequences_of(histories), no_content(3), seed=0)
    assert np.isfinite(logits(model, [1, 2])).all()


def test_stretches_around_marked_events_become_histories():
    sequences = sequences_of([np.arange(10), np.arange(10, 14)])
    stretches = sequences.around(np.isin(sequences.items, [2, 9, 10]), before=2)
    assert stretches.items.tolist() == [0, 1, 2, 3, 7, 8, 9, 10, 11]
    assert stretches.indptr.tolist() == [0, 4, 7, 9]
