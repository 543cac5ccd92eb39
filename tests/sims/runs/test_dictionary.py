"""A language is written down: each cue's sound, what it was taken for, and the bits sent."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from tungara.sims import evolve, run
from tungara.sims.experiments.languages import level_controls
from tungara.sims.runs.dictionary import entropy_bits, information_bits

BRIEF = {"evolve.test_episodes": 64, "evolve.population": 8}


def test_an_evolutions_dictionary_is_of_its_test_episodes_and_is_renewed(tmp_path):
    more = {"brain": "words", "seed": 2, "settings": BRIEF, "threads": 1, "out": tmp_path}
    evolve("words", generations=1, **more)
    result = evolve("words", generations=2, resume=True, **more)
    picks, metrics = result.table("picks"), result.metrics
    assert picks["answers"].sum() == 64
    assert picks["answers"] @ picks["right"] / 64 == pytest.approx(metrics["score"])
    assert metrics["cue_bits"] == 3 >= metrics["information_bits"] > 2.7
    assert metrics["muted_information_bits"] < 0.2
    sounds = [soundfile.read(tmp_path / f"cue-{k + 1}.wav")[0] for k in range(8)]
    assert np.max(sounds) == pytest.approx(0.9, abs=0.02)
    rhythms = {tuple(abs(y).reshape(30, -1).max(axis=1) > 0.2) for y in sounds}
    assert len(rhythms) == 8
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<audio") == 8
    assert f"{metrics['information_bits']:.2f} bits" in page


def test_a_cue_that_never_comes_has_no_word(tmp_path):
    settings = BRIEF | {"task.cues": [1, 0, 1], "evolve.relatedness": "unrelated"}
    result = evolve("signals", generations=1, seed=1, settings=settings, threads=1, out=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("*.wav")) == ["cue-1.wav", "cue-3.wav"]
    assert (set(result.table("picks")["cue"]), result.metrics["cue_bits"]) == ({1, 3}, 1)


def test_a_policy_that_always_says_yes_sends_nothing(tmp_path):
    short = {"run.seconds": 0.5, "task.answer_s": [0.3, 0.5]}
    result = run(
        "pulse", policy=lambda seen: np.ones((len(seen), 1)), settings=short, seed=1, out=tmp_path
    )
    picks = result.table("picks")
    assert result.metrics["information_bits"] == pytest.approx(0, abs=1e-9)
    assert picks["pick"].tolist() == ["yes", "no"] * 3
    assert picks["share"].tolist() == [1, 0] * 3
    assert picks["right"].tolist() == [1, 0, 0, 1, 0, 1]


def test_a_policy_for_one_world_still_gets_its_run(tmp_path):
    with pytest.warns(match="no dictionary, since the policy failed"):
        result = run("words", policy=lambda seen: seen.reshape(1, 1) * np.ones(8), out=tmp_path)
    assert result.summary["complete"]
    assert "information_bits" not in result.metrics


def test_information_counts_words_that_are_told_apart_and_not_luck():
    assert information_bits(100 * np.eye(8)[::-1], 800) == pytest.approx(3)
    assert information_bits(100 * np.eye(4).repeat(2, axis=0), 800) == pytest.approx(2)
    rng = np.random.default_rng(0)
    guesses = [rng.multinomial(128, np.ones(8) / 8, 8) for _ in range(20)]
    assert np.mean([information_bits(counts, 1024) for counts in guesses]) < 0.01  # of 0.035


@settings(max_examples=30, derandomize=True)
@given(st.lists(st.integers(0, 50), min_size=12, max_size=12).filter(any))
def test_no_more_is_sent_than_the_cue_holds(cells):
    counts = np.reshape(cells, (3, 4))
    assert 0 <= information_bits(counts, counts.sum()) <= entropy_bits(counts.sum(axis=1)) + 1e-9


@pytest.mark.parametrize(
    ("words", "level_tells", "length_tells"),
    [
        ([[1, 1, 0], [3, 3, 0]], True, True),
        ([[1, 1, 1, 1, 0], [1, 1, 1, 1, 1]], False, True),
        ([[1, 0, 1], [1, 1, 0]], False, False),
    ],
)
def test_the_controls_find_a_code_of_level_or_of_length(words, level_tells, length_tells):
    cues = np.arange(600) % 2 + 1
    heard_db = np.array(words)[cues - 1] * np.random.default_rng(0).uniform(20, 50, (600, 1))
    found = level_controls(heard_db, cues)
    assert (found["by_level"] > 0.8, found["unordered"] > 0.8) == (level_tells, length_tells)
