"""A task with cues is watched as one episode after another."""

import av
import numpy as np
import pytest

from tungara.core.errors import InputError
from tungara.sims import run, watch

CHAMPIONS = {f"animals.{name}.brain.file": "words" for name in ("sender", "listener")}
EPISODE = 50  # ticks, with its verdict


def test_each_cue_is_asked_and_judged_and_deafness_lasts(sit):
    with sit("words", CHAMPIONS) as seat:
        session, questions = seat.session, seat.session.questions
        session.advance(8 * EPISODE)
        assert questions.picks[1:].tolist() == list(range(1, 9))
        assert questions.right[1:].tolist() == [1] * 8
        assert len(np.unique(questions.levels[1:] > 0.5, axis=0)) == 8
        session.end_tick *= 2  # a window that nobody sees has an end
        session.intervene(1, deaf=True)
        session.advance(8 * EPISODE)
        seat.window.frame(0)
        assert (questions.right.sum(), questions.answers.sum()) == (9, 16)
    assert not seat.world.scenario.interventions  # it came after the recorded episode


def test_a_policy_begins_each_episode_afresh(sit):
    class Counter:
        def __init__(self):
            self.steps = []

        def reset(self):
            self.steps.append(0)

        def __call__(self, seen):
            self.steps[-1] += 1
            return np.eye(8)[[2]]

    with sit("words", policy=(policy := Counter())) as seat:
        seat.session.advance(8 * EPISODE)
    assert [*filter(None, policy.steps)] == [EPISODE] * 8
    assert seat.session.questions.right[1:].tolist() == [0, 0, 1, 0, 0, 0, 0, 0]


def test_a_film_loops_for_its_seconds_and_its_folder_is_the_first_episode(tmp_path):
    film, size = tmp_path / "words.gif", (320, 240)
    same = {"seed": 1, "brain": "words", "settings": {"record.audio": True}}
    watched = watch("words", video=film, seconds=4, size=size, out=tmp_path / "a", **same)
    with av.open(str(film)) as file:
        assert len(list(file.decode(video=0))) == 50
    again = run("words", out=tmp_path / "b", **same)
    assert watched.metrics == again.metrics
    for path in (*again.folder.glob("*.csv"), *again.folder.glob("*.txt")):
        assert (watched.folder / path.name).read_bytes() == path.read_bytes(), path.name
    with pytest.raises(InputError, match="above 0"):
        watch("words", video=tmp_path / "none.gif", seconds=0)
