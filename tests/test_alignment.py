import itertools

import numpy as np
import pytest
import torch
from scipy import signal
from scipy.special import log_softmax, logsumexp

from capl.alignment.boundaries import refine_spans
from capl.alignment.evidence import forward_backward
from capl.alignment.graph import ANY, EPSILON, Graph
from capl.alignment.viterbi import viterbi
from capl.audio.spectrum import log_mel
from capl.core.frames import FRAME, RATE
from capl.core.phones import LABELS


def make_graph(arcs, nodes):
    source, target, label, weight = map(np.array, zip(*sorted(arcs), strict=True))
    return Graph(source, target, label, weight.astype(float), np.zeros(nodes, int))


def random_graph(rng, labels, with_any):
    nodes = int(rng.integers(2, 6))
    arcs = [(node, node + 1, int(rng.integers(1, labels)), -rng.random()) for node in range(nodes - 1)]
    for _ in range(4):
        source = int(rng.integers(nodes - 1))
        label = int(rng.choice([*range(labels), *[ANY] * with_any]))
        arcs.append((source, int(rng.integers(source + 1, nodes)), label, -3 * rng.random()))
    return make_graph(arcs, nodes)


def walks(graph, labels, node=0):
    """Every route to the last node, as (arc, label) pairs."""
    if node == len(graph.blanks) - 1:
        yield ()
    for arc in np.flatnonzero(graph.source == node):
        for label in range(1, labels) if graph.label[arc] == ANY else [graph.label[arc]]:
            for rest in walks(graph, labels, graph.target[arc]):
                yield ((arc, label), *rest)


def enumerate_paths(graph, log_probs):
    frames, labels = log_probs.shape
    by_phones = {}
    for symbols in itertools.product(range(labels), repeat=frames):
        phones = tuple(symbol for symbol, _ in itertools.groupby(symbols) if symbol)
        by_phones.setdefault(phones, []).append(log_probs[range(frames), symbols].sum())
    for walk in walks(graph, labels):
        for score in by_phones.get(tuple(label for _, label in walk if label != EPSILON), ()):
            yield walk, score + sum(graph.weight[arc] for arc, _ in walk)


@pytest.mark.parametrize("seed", range(25))
def test_posteriors_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    graph, log_probs = random_graph(rng, 3, with_any=True), log_softmax(2 * rng.normal(size=(7, 3)), axis=1)
    paths = list(enumerate_paths(graph, log_probs))
    expected_total = logsumexp([score for _, score in paths])
    expected = np.zeros((len(graph.label), 3))
    for walk, score in paths:
        for step in walk:
            expected[step] += np.exp(score - expected_total)

    total, posteriors = forward_backward(graph, log_probs)

    assert total == pytest.approx(expected_total, abs=1e-6)
    np.testing.assert_allclose(np.exp(posteriors), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_viterbi_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    graph, log_probs = random_graph(rng, 3, with_any=False), log_softmax(2 * rng.normal(size=(7, 3)), axis=1)
    walk, expected = max(enumerate_paths(graph, log_probs), key=lambda path: path[1])

    score, path = viterbi(graph, log_probs)

    assert score == pytest.approx(expected)
    assert list(path[:, 0]) == [arc for arc, label in walk if label != EPSILON]


def linear_graph(labels):
    return make_graph([(node, node + 1, label, 0) for node, label in enumerate(labels)], len(labels) + 1)


def test_linear_graph_equals_torch_ctc_loss():
    labels = [5, 5, 9, 2, 9, 9, 30]
    log_probs = log_softmax(3 * np.random.default_rng(0).normal(size=(60, len(LABELS))), axis=1)
    loss = torch.nn.functional.ctc_loss(torch.tensor(log_probs), torch.tensor(labels), (60,), (7,), reduction="sum")

    assert forward_backward(linear_graph(labels), log_probs)[0] == pytest.approx(-loss.item())


def test_viterbi_keeps_its_history_over_a_long_recording():
    labels = np.random.default_rng(0).integers(1, len(LABELS), 400)
    frames = np.arange(400) * 5 + 2
    log_probs = np.full((2000, len(LABELS)), -9.0)
    log_probs[:, 0] = -1
    log_probs[frames, labels] = 0

    _, path = viterbi(linear_graph(labels), log_probs)

    assert path.tolist() == np.c_[np.arange(400), frames].tolist()


def test_a_beam_finds_the_exact_path_of_a_clear_reading():
    rng = np.random.default_rng(0)
    labels = rng.integers(1, len(LABELS), 200)
    arcs = [(node, node + 1, own, cost) for node, label in enumerate(labels) for own, cost in ((label, 0), (0, -6))]
    log_probs = rng.normal(-9, 2, (800, len(LABELS)))
    said = np.flatnonzero(rng.random(200) > 0.1)
    log_probs[:, 0] = 0
    log_probs[said * 4, 0], log_probs[said * 4, labels[said]] = -6, 0

    (exact, path), (pruned, found) = (viterbi(make_graph(arcs, 201), log_probs, beam) for beam in (np.inf, 20))

    assert pruned == exact and found.tolist() == path.tolist()


def test_a_boundary_follows_the_sound_and_not_the_peaks():
    """A vowel and then a hiss, with the same peaks wherever they meet."""
    time, rng = np.arange(9600) / RATE, np.random.default_rng(0)
    vowel = signal.sawtooth(2 * np.pi * 120 * time)
    for formant in (750, 1150, 2500):
        vowel = vowel + 8 * signal.lfilter(*signal.iirpeak(formant, 8, RATE), vowel)
    hiss = signal.sosfilt(signal.butter(6, 4500, "high", fs=RATE, output="sos"), rng.normal(size=len(time)))
    phones, guess = np.array([LABELS.index("AA"), LABELS.index("S")]), np.array([[2.0, 15], [15, 28]])
    for frame in (11, 15, 19):
        samples = np.where(time < frame * FRAME, vowel / vowel.std(), 0.3 * hiss)
        spans = refine_spans(guess, np.array([7, 23]), phones, log_mel(samples))
        assert spans[0, 1] == spans[1, 0] == pytest.approx(frame, abs=1.25)
