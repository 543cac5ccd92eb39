import copy
import itertools
import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tungara.agents import RecurrentNet
from tungara.agents.functional_link.expansion import Expansion, random_vectors
from tungara.agents.nets.architecture import Architecture, Layer, Link
from tungara.agents.nets.batch_run import advantages
from tungara.agents.nets.brain import Brain
from tungara.core.errors import InputError


def expanded(expansion, taps):
    x = np.concatenate(taps)
    factors = taps if expansion.products == "taps" else x[:, None]
    choose = (
        itertools.combinations_with_replacement if expansion.repeats else itertools.combinations
    )
    terms = [
        math.prod(factors[i] for i in chosen)
        for order in range(1, expansion.order + 1)
        for chosen in sorted(choose(range(len(factors)), order), key=lambda each: each[::-1])
    ]
    for j in range(1, expansion.harmonics + 1):
        terms += [np.sin(j * np.pi * x), np.cos(j * np.pi * x)]
    slopes, centres = random_vectors(expansion, len(x))
    return np.concatenate([*terms, np.tanh((slopes * (x - centres)).sum(1))])


def oracle(brain, x, rate):
    """Every layer's activations, in float64, straight from the definition."""
    net = brain.architecture
    order = ["inputs", *(layer.name for layer in net.layers)]
    before = {name: np.zeros(size) for name, size in net.sizes.items()}
    before |= {layer.name: brain[f"{layer.name}.start"] for layer in net.weighted_layers}
    past = {name: [] for name in order} | {"inputs": list(x)}

    def at(name, step):
        return past[name][step] if step >= 0 else before[name]

    def read(link, step):
        delay_s = 0 if link.delay_s is None else float(brain[f"{link.name}.delay_s"])
        loops = order.index(link.source) >= order.index(link.target)
        lag = max(math.floor(delay_s * rate + 0.500001), link.lag, loops)
        return at(link.source, step - lag)[list(link.units) if link.units else slice(None)]

    for step, layer in itertools.product(range(len(x)), net.layers):
        links = [link for link in net.links if link.target == layer.name]
        if isinstance(layer.kind, Expansion):
            past[layer.name].append(expanded(layer.kind, [read(link, step) for link in links]))
            continue
        drive = brain[f"{layer.name}.bias"].astype(float)
        for link in links:
            drive = drive + read(link, step) @ brain[f"{link.name}.weights"]
        new = np.tanh(drive) if layer.kind == "tanh" else np.clip(drive, -1e6, 1e6)
        with np.errstate(divide="ignore"):
            blend = 1 - np.exp(-1 / (rate * brain[f"{layer.name}.time_constant_s"].astype(float)))
        last = at(layer.name, step - 1)
        past[layer.name].append(last + blend * (new - last))
    return {name: np.array(values) for name, values in past.items()}


def random_brain(rng):
    sizes = {"inputs": int(rng.integers(1, 40))}
    sizes |= {f"layer{i}": int(rng.integers(1, 36)) for i in range(rng.integers(1, 5))}
    layers, links = [], []

    def link(source, target, count):
        delay = [{}, {"lag": int(rng.integers(9))}, {"delay_s": rng.uniform(0, 0.2)}]
        units = rng.integers(sizes[source], size=count).tolist() if count else None
        name = f"link{len(links)}"
        links.append(
            Link(name=name, source=source, target=target, units=units, **rng.choice(delay))
        )

    for name in list(sizes)[1:]:
        for _ in range(rng.integers(0, 4)):
            link(str(rng.choice(list(sizes))), name, rng.choice([0, 0, 1, 5]))
        if rng.random() < 0.4:
            expansion = Expansion(
                order=int(rng.integers(1, 4)),
                repeats=bool(rng.integers(2)),
                products=str(rng.choice(["all", "taps"])),
                harmonics=int(rng.integers(3)),
                random_terms=int(rng.choice([0, 3, 20])),
                random_scale=0.5,
            )
            taps = int(rng.integers(1, 4))
            width = int(rng.integers(1, 20 if expansion.products == "taps" else 4))
            for _ in range(taps):
                link(str(rng.choice(["inputs", "layer0"])), f"{name} terms", width)
            size = expansion.count(taps * width, taps)
            layers.append(Layer(name=f"{name} terms", size=size, kind=expansion))
            links.append(Link(name=f"{name} terms", source=f"{name} terms", target=name))
        layers.append(
            Layer(
                name=name,
                size=sizes[name],
                kind=str(rng.choice(["tanh", "linear"])),
                time_constant_s=(rng.choice([0, 0.01, 0.1], sizes[name]) * rng.integers(2)),
                start=rng.uniform(-1, 1, sizes[name]),
            )
        )
    units = [(name, int(rng.integers(size))) for name, size in list(sizes.items())[1:]]
    architecture = Architecture(
        inputs=[f"x{i}" for i in range(sizes["inputs"])],
        outputs=[name for name, _ in units],
        output_units=units,
        layers=layers,
        links=links,
        longest_delay_s=0.2,
        weight_spread=0.4,
    )
    return Brain(architecture, architecture.random_genes(rng, 1)[0])


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from([7.5, 20, 50, 200]))
def test_any_architecture_matches_plain_numpy(seed, rate):
    rng = np.random.default_rng(seed)
    brain = random_brain(rng)
    x = rng.uniform(-1, 1, (45, len(brain.architecture.inputs))).astype(np.float32)
    net, expected = RecurrentNet.from_brain(brain, rate), oracle(brain, x, rate)
    for name, values in expected.items():
        np.testing.assert_allclose(net.run(x, layer=name), values, atol=2e-4, rtol=2e-4)
    outputs = [expected[name][:, unit] for name, unit in brain.architecture.output_units]
    np.testing.assert_allclose(net.run(x), np.transpose(outputs), atol=2e-4, rtol=2e-4)


@given(st.integers(0, 2**32))
def test_longer_and_reordered_inputs_change_nothing(seed):
    rng = np.random.default_rng(seed)
    brain = random_brain(rng)
    names = rng.permutation([*brain.architecture.inputs, "new", "newer"]).tolist()
    x = rng.uniform(-1, 1, (20, len(names)))
    own = x[:, [names.index(name) for name in brain.architecture.inputs]]
    wider = RecurrentNet.from_brain(brain.with_inputs(names))
    np.testing.assert_allclose(wider.run(x), RecurrentNet.from_brain(brain).run(own), atol=1e-5)


def wire(**settings):
    """One input, passed through one tap to one linear output."""
    net = RecurrentNet(1, 1, hidden=0, context=0, output_kind="linear", **settings)
    net["tap0.weights"], net["output.bias"] = 1, 0
    return net


@pytest.mark.parametrize(("hidden", "context", "outputs"), [(12, 12, 1), (5, 18, 7), (0, 3, 2)])
def test_a_second_group_feeds_back_one_activation_later(hidden, context, outputs):
    net = RecurrentNet(15, outputs, hidden=hidden, context=context, taps=[0], seed=0)
    net["context.start"] = back = np.linspace(-1, 1, context)
    x = np.random.default_rng(0).normal(size=(30, 15))
    for inputs, y in zip(x, net.run(x), strict=True):
        drive = inputs @ net["tap0.weights"] + back @ net["context.weights"]
        first = last = np.tanh(drive + net["hidden.bias" if hidden else "output.bias"])
        back = np.tanh(first @ net["to_context.weights"] + net["context.bias"])
        if hidden:
            last = np.tanh(first @ net["relay0.weights"] + net["output.bias"])
        np.testing.assert_allclose(y, last, atol=1e-4)


def test_a_delay_line_gives_the_last_input_exactly():
    x = np.random.default_rng(0).normal(size=(100, 1)).astype(np.float32)
    np.testing.assert_array_equal(wire(taps=[1]).run(x), [[0], *x[:-1]])


@pytest.mark.parametrize("rate", [10, 50, 200, 10_000])
def test_delays_and_time_constants_survive_a_change_of_rate(rate):
    net = wire(taps_s=[0.3], time_constant_s=0.2)
    net.activation_hz = rate
    y = net.run(np.ones((rate, 1)))[:, 0]
    elapsed_s = np.arange(1, rate + 1) / rate - 0.3
    np.testing.assert_allclose(y, np.maximum(1 - np.exp(-elapsed_s / 0.2), 0), atol=1e-4)


def test_half_an_activation_rounds_up():
    for delay_s, lag in [(0.01, 1), (0.03, 2), (0.05, 3), (0.0099, 0)]:
        assert wire(taps_s=[delay_s]).run(np.eye(8, 1)).argmax() == lag


def test_a_rhythm_goes_on_from_starting_activations_in_silence():
    net = RecurrentNet(1, 1, hidden=2, start=[0.5, 0], weight_spread=0)
    turn = 2 * np.pi / 10
    net["context.weights"] = 1.2 * np.array(
        [[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]
    )
    late = net.run(np.zeros((5000, 1)), layer="hidden")[-1000:, 0]
    assert late.std() > 0.3
    assert np.abs(np.fft.rfft(late)).argmax() == pytest.approx(100, abs=5)
    net["hidden.start"] = 0
    assert not net.run(np.zeros((100, 1)), layer="hidden").any()


def test_a_runaway_linear_loop_stays_finite():
    net = RecurrentNet(1, 1, hidden=0, output_kind="linear", start=1)
    net["context.weights"] = 1e6
    assert net.run(np.full((50, 1), 1e30))[-1] == pytest.approx(1e6, rel=2)


@pytest.mark.parametrize("population", [1, 3, 11])
def test_a_member_gives_the_same_bits_alone_and_in_any_company(population):
    rng = np.random.default_rng(1)
    nets = RecurrentNet(5, 3, hidden=19, context=6, population=population, seed=0)
    nets["hidden.time_constant_s"][::2] = 0.05
    nets["tap1.delay_s"] = rng.uniform(0, 0.25, population)
    x = rng.normal(size=(population, 5, 30, 5))
    own, shared = nets.run(x), nets.run(x[0])
    assert own.shape == shared.shape == (population, 5, 30, 3)
    np.testing.assert_array_equal(nets.run(x[0, 0]), shared[:, 0])
    np.testing.assert_array_equal(nets.run(x, last=True), own[:, :, -1])
    for member in range(population):
        alone = RecurrentNet.from_brain(nets.brain(member))
        np.testing.assert_array_equal(alone.run(x[member, 2]), own[member, 2])
        np.testing.assert_array_equal(alone.run(x[0]), shared[member])
    stepped = [nets.step(x[:, 1, step]) for step in range(30)]
    np.testing.assert_array_equal(np.stack(stepped, 1), own[:, 1])


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from([(1, 29), (2, 16), (30, 1), (48, 2)]), st.booleans())
def test_runs_abreast_give_the_bits_of_each_alone(seed, shape, shared):
    rng, (population, trials) = np.random.default_rng(seed), shape
    while len((net := random_brain(rng).architecture).weighted_layers) < len(net.layers):
        pass
    genes, steps = net.random_genes(rng, population), int(rng.integers(60, 80))
    genes[:, net.slices["starts"]] *= rng.random((population, 1))
    genes[:, net.slices["time_constants_s"]] *= rng.integers(3, size=(population, 1))
    assume(max(advantages(net, genes, trials, steps)) > 1)
    x = rng.normal(size=(1 if shared else population, trials, steps, len(net.inputs)))
    x[..., 3, 0] = 1e30
    layer = [None, *net.sizes][rng.integers(1 + len(net.sizes))]
    nets, given_x = RecurrentNet.from_genes(net, genes), x[0] if shared else x
    together = nets.run(given_x, layer=layer)
    np.testing.assert_array_equal(nets.run(given_x, layer=layer, last=True), together[:, :, -1])
    for member in {0, population // 2, population - 1}:
        alone = RecurrentNet.from_genes(net, genes[member])
        for trial, own in enumerate(x[member % len(x)]):
            np.testing.assert_array_equal(alone.run(own, layer=layer), together[member, trial])


@pytest.mark.parametrize(("population", "trials"), [(None, 1), (None, 16), (16, 1)])
def test_a_delay_longer_than_the_run_reads_silence(population, trials):
    net, x = wire(taps=[40], population=population), np.ones((trials, 41, 1))
    assert not net.run(x[:, :40]).any()
    assert net.run(x)[..., 40, 0].all()


@pytest.mark.parametrize(("population", "trials"), [(None, 16), (16, 1)])
def test_runs_abreast_refuse_nan(population, trials):
    x = np.zeros((trials, 40, 2))
    x[-1, -1, -1] = np.nan
    with pytest.raises(InputError, match="NaN"):
        RecurrentNet(2, population=population).run(x)


def test_a_refused_step_changes_nothing():
    net, x = RecurrentNet(2, seed=0), np.ones((2, 2))
    net.step(x[0])
    with pytest.raises(InputError):
        net.step([0, np.nan])
    assert net.step(x[1]) == net.run(x)[1]


@pytest.mark.parametrize(("population", "trials"), [(21, 7), (3, 40), (45, 1)])
def test_threads_do_not_change_results(population, trials):
    nets = RecurrentNet(15, 1, population=population, seed=0)
    x = np.random.default_rng(0).normal(size=(trials, 300, 15))
    np.testing.assert_array_equal(nets.run(x, threads=1), nets.run(x, threads=3))


def test_stepping_goes_on_through_copies_and_new_weights_until_reset():
    net, x = RecurrentNet(2, 2, seed=0), np.random.default_rng(0).normal(size=(9, 2))
    whole = net.run(x)
    for row in x[:5]:
        net.step(row)
    for twin in (copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
        np.testing.assert_array_equal(twin.step(x[5]), whole[5])
    net["relay0.weights"] *= -1
    net["output.bias"] *= -1
    np.testing.assert_array_equal(net.step(x[5]), -whole[5])
    net.reset()
    np.testing.assert_array_equal(net.step(x[0]), -whole[0])


def test_untrained_nets_are_lively_but_not_saturated():
    x = np.random.default_rng(0).normal(size=(100, 35))
    hidden = RecurrentNet(35, 4, population=20, seed=0).run(x, layer="hidden")
    assert 0.4 < hidden.std() < 0.7
    assert (np.abs(hidden) > 0.99).mean() < 0.02


def test_only_nets_with_memory_depend_on_the_past():
    x = np.random.default_rng(0).normal(size=(2, 6, 3))
    x[1, -1] = x[0, -1]
    for hidden, context in itertools.product([0, 4], ["copy", 3, 0]):
        a, b = RecurrentNet(3, hidden=hidden, context=context, taps=[0], seed=0).run(x, last=True)
        assert (a != b) == (context != 0)


def test_products_of_taps_detect_a_pulse_period():
    expand = {"products": "taps"}
    net = RecurrentNet(1, hidden=0, context=0, taps=[0, 5], expand_inputs=expand, weight_spread=0)
    net["input_terms.weights"] = [[0], [0], [1]]
    trains = np.arange(100) % np.array([4, 5, 6])[:, None] == 0
    assert (net.run(trains[..., None]).sum((1, 2)) > 0).tolist() == [False, True, False]


def test_an_expanded_readout_multiplies_hidden_units():
    net = RecurrentNet(2, hidden=2, expand_readout={"order": 2}, output_kind="linear", seed=0)
    net["readout_terms.weights"], net["output.bias"] = [[0], [0], [1]], 0
    x = np.random.default_rng(0).normal(size=(20, 2))
    np.testing.assert_allclose(net.run(x)[:, 0], net.run(x, layer="hidden").prod(1), atol=1e-7)


def test_empty_runs_give_empty_results():
    net = RecurrentNet(2, 3, population=2)
    assert net.run(np.zeros((0, 2))).shape == (2, 0, 3)
    assert net.run(np.zeros((0, 4, 2))).shape == (2, 0, 4, 3)
    assert RecurrentNet(0, 1).run(np.zeros((4, 0))).shape == (4, 1)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda net: net.run(np.zeros((4, 3))), r"\(steps, 2\) or \(trials, steps, 2\)"),
        (lambda net: net.run([[0, 1], [np.nan, 0]]), "NaN"),
        (lambda net: net.run(np.r_[[[np.inf, 0]], np.zeros((40, 2))]), "infinite"),
        (lambda net: net.step([np.inf, 0]), "infinite"),
        (lambda net: net.step(["a", "b"]), "real numbers"),
        (lambda net: net.run(np.zeros((4, 2)), layer="hiden"), "did you mean 'hidden'"),
        (lambda net: net["hidden.biases"], "did you mean 'hidden.bias'"),
        (lambda net: net.__setitem__("tap1.delay_s", 1), "raise longest_delay_s"),
        (lambda net: net.__setitem__("hidden.bias", [1, 2]), r"is \(16,\), not \(2,\)"),
        (lambda net: setattr(net, "activation_hz", 0), "above 0"),
        (lambda net: (net.genes.fill(np.nan), net.step([0, 0])), "genes has NaN"),
        (lambda _: RecurrentNet(2, hiden=3), "did you mean 'hidden'"),
        (lambda _: RecurrentNet(2, context="elman"), '"copy" or 0 to 512'),
        (lambda _: RecurrentNet(2, hidden=3, start=[1, 2]), "2 values for the 3 units"),
        (lambda _: RecurrentNet(2, hidden=0, relays_s=[0.1]), "need a hidden group"),
        (lambda _: RecurrentNet(2, context=3, start=1), "context_start"),
        (lambda _: RecurrentNet(2, population=3).brain(3), "member is 3"),
        (lambda _: RecurrentNet("hold"), "from_brain"),
        (lambda _: RecurrentNet(2, taps=0, expand_inputs={"products": "taps"}), "two or more taps"),
        (lambda _: RecurrentNet(99, expand_inputs={"order": 9}), "limit of 5,000 terms"),
        (lambda _: RecurrentNet(5000, hidden=512), "limit of 2,000,000 weights"),
        (lambda _: RecurrentNet(2, population=10**9), "GB"),
        (lambda _: RecurrentNet(2, taps_s=[60], activation_hz=1e4).step([0, 0]), "65,535"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(RecurrentNet(2, 1))


@pytest.mark.slow
def test_trials_abreast_are_those_run_alone_on_a_processor_with_few_registers():
    script = (
        "import numpy as np; from tungara.agents import RecurrentNet; "
        "from tungara.agents.nets import step_batch; assert not step_batch.FITS_A_REGISTER; "
        "net = RecurrentNet(15, 1, hidden=23, context=10, seed=0); "
        "x = np.random.default_rng(0).normal(size=(16, 9, 15)); "
        "assert np.array_equal(net.run(x), [net.run(trial) for trial in x])"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
