"""The Gibbs sampler: its bits against the oracle's, and its distribution against the exact one."""

import itertools

import numpy as np
import pytest
import tools
from hypothesis import given, settings
from hypothesis import strategies as st
from random_learners import assign
from scipy.special import softmax

from spillbit import RBM, InputError
from spillbit.rbm.sampling.sampler import run_chains


def random_rbm(n_visible, n_hidden, deviation, seed=0, **options):
    rbm = RBM(n_hidden, n_iter=0, learning_rate=1, random_state=0, **options).fit(np.eye(n_visible))
    random = np.random.RandomState(seed)
    for name in ("components_", "intercept_visible_", "intercept_hidden_"):
        assign(rbm, name, random.normal(0, deviation, getattr(rbm, name).shape))
    return rbm


def states(count):
    return np.array(list(itertools.product((0.0, 1.0), repeat=count)))


def exact_distribution(rbm, visible):
    hidden = states(rbm.n_components)
    energies = visible @ rbm.components_.T @ hidden.T + hidden @ rbm.intercept_hidden_
    return softmax(energies + (visible @ rbm.intercept_visible_)[:, None]).sum(axis=1)


def distance(samples, exact):
    codes = samples.astype(int) @ 2 ** np.arange(samples.shape[1])[::-1]
    return np.abs(np.bincount(codes, minlength=len(exact)) / len(samples) - exact).sum() / 2


@settings(max_examples=150)
@given(
    st.sampled_from([1, 2, 7, 17]),
    st.sampled_from([1, 3, 18]),
    st.sampled_from(["Q14.18", "Q4.12", "Q1.31", "Q32.0", "Q3.5", "Q1.1"]),
    st.integers(4, 18),
    st.sampled_from([0, 0.3, 2, 1e10]),
    st.integers(0, 2**31),
)
def test_chains_match_the_oracle(n_visible, n_hidden, weight_format, F, deviation, seed):
    formats = {"weight_format": weight_format, "probability_format": f"UQ1.{F}"}
    rbm, random = random_rbm(n_visible, n_hidden, deviation, seed, **formats), np.random.RandomState(seed)
    state = rbm.state_
    starts = (
        random.randint(0, 2**F, (2, n_hidden + n_visible)),
        random.randint(0, 2**F + 1, (2, n_visible)),
        random.random_sample((2, n_visible)) < 0.3,
    )
    chains = run_chains(rbm.parameters_.arithmetic, state, *starts, 2, draws=2)
    oracle, oracle_sampler = (tools.library(name, needs="apytypes") for name in ("oracle", "oracle_sampler"))
    model = oracle.RBM(state.weights.T, state.visible_bias, state.hidden_bias, [], rate=1, **formats)
    for chain, (words, values, clamped) in enumerate(zip(*starts, strict=True)):
        for draw in range(2):
            values, p, words = oracle_sampler.sample(model, words, values, clamped, 2)
            np.testing.assert_array_equal(chains.values[chain, draw], values)
            np.testing.assert_array_equal(chains.probabilities[chain, draw], p)
        assert chains.words[chain].tolist() == words


@pytest.mark.parametrize(
    ("weight_format", "deviation"), [("Q14.18", 1), ("Q14.18", 0), ("Q4.12", 1), ("Q3.5", 1), ("Q3.5", 0)]
)
def test_a_chain_from_all_zeros_visits_states_as_often_as_it_should(weight_format, deviation):
    rbm = random_rbm(6, 5, deviation, weight_format=weight_format)
    zeros = np.zeros((1, 11), int), np.zeros((1, 6), int), np.zeros((1, 6), bool)
    visited = run_chains(rbm.parameters_.arithmetic, rbm.state_, *zeros, 1, draws=400_000).values[0] > 0
    assert distance(visited, exact_distribution(rbm, states(6))) < 0.01


@pytest.mark.parametrize(
    ("words", "values", "cause"),
    [
        ([[0] * 4], [[0] * 2], "5 to a chain"),
        ([[2**18] * 5], [[0] * 2], "from 0 to 262143"),
        ([[0] * 5], [[0.5] * 2], "must be integers"),
        ([[0] * 5] * 2, [[0] * 2], "one row per chain"),
    ],
)
def test_raw_arguments_that_do_not_fit_never_reach_the_kernel(words, values, cause):
    rbm = random_rbm(2, 3, 1)
    with pytest.raises(InputError, match=cause):
        run_chains(rbm.parameters_.arithmetic, rbm.state_, words, values, [[False] * 2], 1)


def test_a_chain_does_not_depend_on_those_beside_it():
    rbm, random = random_rbm(70, 18, 1, 0), np.random.RandomState(0)
    starts = random.randint(0, 2**18, (37, 88)), random.randint(0, 2**18, (37, 70)), random.rand(37, 70) < 0.3
    together = run_chains(rbm.parameters_.arithmetic, rbm.state_, *starts, 3)
    for chain in (0, 15, 16, 36):
        alone = run_chains(rbm.parameters_.arithmetic, rbm.state_, *(each[[chain]] for each in starts), 3)
        assert all(np.array_equal(one[0], many[chain]) for one, many in zip(alone, together, strict=True))
