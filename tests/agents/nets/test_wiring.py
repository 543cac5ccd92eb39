import numpy as np
import pytest

from tungara.agents import Brain, RecurrentNet
from tungara.core.errors import InputError


def test_hold_keeps_the_last_value_and_calls_at_onsets():
    net, x = RecurrentNet.from_file("hold"), np.float32([[0], [0.9], [1], [1], [0], [0.5]])
    np.testing.assert_array_equal(net.run(x, layer="held"), [[0], *x[:-1]])
    assert np.flatnonzero(net.run(x) > 0).tolist() == [1, 5]


@pytest.mark.parametrize("rate", [20, 50, 200])
def test_relay_answers_only_its_own_gap(rate):
    net = RecurrentNet.from_file("relay", rate)
    for gap_s in (0.1, 0.2, 0.3):
        x = np.zeros((rate, 1))
        x[[2, 2 + round(gap_s * rate)]] = 1
        assert (net.run(x) > 0).sum() == (gap_s == 0.2)


@pytest.mark.parametrize("rate", [10, 24, 50, 60, 200, 1000])
def test_the_oscillator_starts_itself_and_keeps_its_rhythm_at_any_rate(rate):
    on = RecurrentNet.from_file("oscillator", rate).run(np.zeros((20 * rate, 1)))[:, 0] > 0
    assert (on[1:] > on[:-1]).sum() / 20 == pytest.approx(2.5, rel=0.1)
    assert on.mean() == pytest.approx(0.5, abs=0.02)


def load(tmp_path, links, nodes="a = {}, b = {}, c = {}", outputs='["a"]'):
    path = tmp_path / "mine.toml"
    path.write_text(f'inputs = ["x"]\noutputs = {outputs}\nnodes = {{{nodes}}}\nlinks = [{links}]')
    return Brain.load(path)


def link(source, target, more=""):
    return f'{{source = "{source}", target = "{target}"{more}}},'


def test_nodes_run_in_the_order_of_their_links_and_parallel_links_add(tmp_path):
    nodes = 'a = {kind = "linear", bias = 1}, b = {kind = "linear"}, c = {kind = "linear"}'
    links = link("b", "a") + link("c", "b", ", weight = 2") + link("x", "c")
    brain = load(tmp_path, links + link("x", "c", ", lag = 1"), nodes, '["c", "a"]')
    brain.save(tmp_path / "mine.npz")
    y = RecurrentNet.from_file(tmp_path / "mine.npz").run([[1], [10]])
    assert y.tolist() == [[1, 3], [11, 23]]


@pytest.mark.parametrize(
    ("links", "message"),
    [
        (link("a", "b") + link("b", "a") + link("b", "c"), "the loop a -> b -> a has no delay"),
        (link("c", "c"), "the loop c -> c has no delay"),
        (link("x", "a") + link("X", "a"), r"links\[2\].source: 'X' .* did you mean 'x'"),
        (link("a", "x"), r"links\[1\].target: 'x' is not a node"),
        (link("x", "a", ", delay = 1"), "did you mean 'delay_s'"),
        (link("x", "a", ", delay_s = -1"), r"links\[1\].delay_s: should be greater"),
        (link("x", "a", ", weight = nan"), "weight: should be"),
        (link("x", "a", ", lag = 0.5"), "lag: should be a valid integer"),
        (link("x", "a") * 2000, "at most 1024"),
    ],
)
def test_faults_are_named(tmp_path, links, message):
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        load(tmp_path, links)
