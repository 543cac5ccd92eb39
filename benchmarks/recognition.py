"""The recogniser beside MFCCs: `python benchmarks/recognition.py [LABELS.csv [--presence]]`.

Speed is measured on synthetic calls. Accuracy needs a table of labelled field recordings.
`--presence` measures what `classify` lists for untaught species, mixtures and rain.
"""

import csv
import itertools
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import soundfile
from scipy.signal import butter, sosfilt
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import Row, rates, show

from tungara.agents.nets.recogniser import Recogniser
from tungara.audio import Call, Utterance
from tungara.audio.noise import NoiseReader
from tungara.audio.recordings import read_mono, resample
from tungara.audio.weather import Rain
from tungara.sims import choose, classify, train
from tungara.sims.recognition.judging import Judge
from tungara.sims.recognition.labels import Entry, read_labels
from tungara.sims.recognition.listening import power_of
from tungara.sims.recognition.validation import FOLDS, cross_validate, splits

SR, BLOCK_S, BLOCKS, CLIPS = 44_100, 6, 80, 60
SEEDS, PRESENCE_SPLITS, PAIRS = range(8), 2, 25  # pairs of each kind in each fold
PEER = "librosa MFCCs alone"
CLASSIFIERS = {
    "logistic regression": lambda: LogisticRegression(class_weight="balanced", max_iter=500),
    "an SVM": lambda: SVC(class_weight="balanced"),
    "a random forest": lambda: RandomForestClassifier(class_weight="balanced", random_state=0),
}


def mfcc_windows(y: np.ndarray, sr: int) -> np.ndarray:
    """The mean and spread of 19 MFCCs and their changes, in the louder half of all seconds."""
    mfccs = librosa.feature.mfcc(y=y, sr=sr, n_mfcc=20, n_fft=1024, hop_length=sr // 100, fmax=8000)
    frames = np.r_[mfccs, librosa.feature.delta(mfccs[1:], mode="nearest")]
    windows = librosa.util.frame(frames, frame_length=min(100, frames.shape[1]), hop_length=50)
    means, spreads = windows.mean(axis=1), windows.std(axis=1)
    return np.r_[means[1:], spreads].T[means[0] >= np.median(means[0])]


def synthetic(pitch_hz: float) -> np.ndarray:
    call = Call(notes={"trill": {"duration_s": 0.5, "pitch_hz": pitch_hz, "pulse_hz": 20}})
    one = np.pad(Utterance(call, 1).waveform(SR), (SR // 2, SR // 2))
    y = np.resize(one / one.max(), BLOCK_S * SR)
    return (0.5 * y + np.random.default_rng(0).normal(0, 0.02, len(y))).astype(np.float32)


def speed() -> list[Row]:
    """With twelve labels. Only the short files are decoded, by both sides."""
    pitches_hz = np.geomspace(400, 6000, 12).round()
    with tempfile.TemporaryDirectory() as folder:
        for hz in pitches_hz:
            soundfile.write(Path(folder, f"{hz}.wav"), synthetic(hz), SR)
        table = Path(folder, "labels.csv")
        table.write_text("file,label\n" + "".join(f"{hz}.wav,{hz}\n" for hz in pitches_hz))
        recogniser = Recogniser.load(train(table).brain)
        clips = short_files(recogniser, Path(folder))
        females = choosers(recogniser, Path(folder))
    block = synthetic(pitches_hz[5])

    def ours(detections: bool) -> float:
        Judge(recogniser, detections)(power_of([block] * BLOCKS, SR, recogniser.ear))
        return BLOCK_S * BLOCKS

    def mfccs() -> float:
        mfcc_windows(np.tile(block, 10), SR)
        return BLOCK_S * 10

    plain, timed, theirs = rates(lambda: ours(False), lambda: ours(True), mfccs, rounds=2)
    return [
        Row("Classifying 44.1 kHz audio", "x real time", plain, PEER, theirs, 2),
        Row("With detections", "x real time", timed, PEER, theirs, 2),
        clips,
        females,
    ]


def short_files(recogniser: Recogniser, folder: Path) -> Row:
    soundfile.write(clip := folder / "clip.wav", synthetic(1000)[: 3 * SR], SR)

    def ours() -> float:
        return len(classify(recogniser.brain, [clip] * CLIPS, threads=1))

    def mfccs() -> float:
        return len([mfcc_windows(*soundfile.read(clip, dtype="float32")) for _ in range(CLIPS)])

    mine, theirs = rates(ours, mfccs, rounds=5)
    return Row("Classifying WAV files of 3 s", "files/s", mine, PEER, theirs, 2)


def choosers(recogniser: Recogniser, folder: Path) -> Row:
    """Whole tests, each with its sounds made ready and its report written."""
    recogniser.brain.save(brain := folder / "brain.npz")
    own, other = recogniser.labels[:2]

    def test(*stimuli: str | Path, trials: int = 1000, **receiver: Any) -> float:
        out = tempfile.mkdtemp(dir=folder)
        with warnings.catch_warnings(action="ignore"):
            choose(*stimuli, trials=trials, seed=1, threads=1, out=out, **receiver)
        return trials

    sounds = folder / f"{own}.wav", folder / f"{other}.wav"
    mine, theirs = rates(
        lambda: test(*sounds, brain=brain, label=own),
        lambda: test("tungara-male", "tungara-male"),
        rounds=1,
    )
    return Row("choose, with a recogniser", "females/s", mine, "the default female", theirs, 0.15)


def accuracy(table: Path) -> list[Row]:
    """Both sides get the same splits. The baseline is the best of its classifiers on them."""
    began = time.process_time()
    ours = [train(table, seed=seed).validation.balanced_accuracy for seed in SEEDS]
    each_s = (time.process_time() - began) / len(SEEDS)
    print(f"tungara: {np.round(ours, 3)}, {each_s:.0f} s of CPU each", file=sys.stderr)
    entries, _ = read_labels(table)
    labels, groups = [e.labels[0] for e in entries], [e.group for e in entries]
    windows = [mfcc_windows(*read_mono(entry.path, 22_050)) for entry in entries]

    def baseline(name: str, seed: int) -> float:
        def answer(taught: list[int], asked: list[int]) -> list[str]:
            x = np.concatenate([windows[i] for i in taught])
            y = [labels[i] for i in taught for _ in windows[i]]
            model = make_pipeline(StandardScaler(), CLASSIFIERS[name]()).fit(x, y)
            votes = (np.unique(model.predict(windows[i]), return_counts=True) for i in asked)
            return [names[counts.argmax()] for names, counts in votes]

        return cross_validate(groups, labels, groups, answer, seed).balanced_accuracy

    theirs = {name: np.mean([baseline(name, seed) for seed in SEEDS]) for name in CLASSIFIERS}
    best = max(theirs, key=theirs.get)
    work, peer = f"Naming {len(entries)} recordings", f"MFCCs and {best}"
    return [Row(work, "% balanced accuracy", 100 * np.mean(ours), peer, 100 * theirs[best])]


def rains(rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A minute each of a world's rain and seven other kinds, at two strengths.

    None is made as those that `train` learns.
    """

    def band(y: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
        return sosfilt(butter(2, [low_hz, high_hz], "band", fs=SR, output="sos"), y)

    def splash(ms: float) -> np.ndarray:
        return rng.normal(size=len(t)) * np.exp(-t * 1000 / ms)

    def bubble() -> np.ndarray:
        hz = rng.uniform(1000, 8000)
        return np.sin(2 * np.pi * hz * t * (1 + 3 * t)) * np.exp(-t * hz / 25)

    t, modes_hz = np.arange(SR // 12) / SR, rng.uniform(300, 4000, (8, 1))
    kinds = [  # a drop, and how many fall in a second
        (lambda: splash(0.3), 10),  # ticks on the microphone's cover
        (lambda: splash(3), 40),  # on the ground
        (lambda: band(splash(6), *rng.uniform(800, 5000) * np.array([0.7, 1.4])), 15),  # on leaves
        (bubble, 20),  # on water
        (lambda: rng.random(8) @ np.sin(2 * np.pi * modes_hz * t) * np.exp(-t * 80), 25),  # on tin
        (lambda: band(splash(10), 150, 900), 5),  # on a tent
        (lambda: splash(2), 400),  # a downpour
    ]
    for mm_per_h in 1, 20:
        NoiseReader(Rain(mm_per_h).blocks(SR, 200, 1, 0), 70).add_to(y := np.zeros((60 * SR, 1)))
        yield y[:, 0].astype(np.float32)
    for (drop, per_s), strength in itertools.product(kinds, (0.5, 3)):
        y = np.zeros(61 * SR)
        for start in rng.integers(60 * SR, size=round(60 * per_s * strength)):
            y[start : start + len(t)] += drop() * min(rng.pareto(2.5) + 0.2, 8)
        gusts = np.interp(np.arange(len(y)), np.linspace(0, len(y), 20), rng.uniform(0.5, 1, 20))
        y += band(rng.normal(size=len(y)), 100, 9000) * y.std() * strength / 5
        yield (y * gusts)[: 60 * SR].astype(np.float32)


def presence(table: Path) -> None:
    """Each brain finds its thresholds from its own training recordings, as a user's does."""
    entries, _ = read_labels(table)
    labels = np.array([entry.labels[0] for entry in entries])
    sounds = [read_mono(entry.path, SR)[0] for entry in entries]
    rng, shares = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    rain = list(rains(rng))

    def listed(judge: Judge, y: np.ndarray, sr: int = SR) -> list[str]:
        return [each.label for each in judge(power_of([y], sr, judge.recogniser.ear)).present]

    def mixture(one: int, other: int) -> np.ndarray:
        """At equal RMS, for as long as both last."""
        count = min(len(sounds[one]), len(sounds[other]))
        return sum(y[:count] / y[:count].std() for y in (sounds[one], sounds[other]))

    def pairs(numbers: np.ndarray) -> np.ndarray:
        unlike = [(i, j) for i, j in itertools.combinations(numbers, 2) if labels[i] != labels[j]]
        return rng.permutation(unlike)[:PAIRS]

    def note(what: str, happened: bool, label: str = "") -> None:
        shares[what][label].append(happened)

    for label in np.unique(labels):
        judge = Judge(taught([e for e in entries if e.labels[0] != label]))
        for number in np.flatnonzero(labels == label):
            note("untaught: gets a taught name", listed(judge, sounds[number])[0] in labels)
    each_split = splits(labels.tolist(), [entry.group for entry in entries], 1)
    for folds, fold in itertools.product([*each_split][:PRESENCE_SPLITS], range(FOLDS)):
        judge = Judge(taught([*itertools.compress(entries, folds != fold)]))
        alone = {i: listed(judge, sounds[i]) for i in np.flatnonzero(folds == fold)}
        for i, names in alone.items():
            note("new: is named first", names[0] == labels[i], labels[i])
            note("new: is listed", labels[i] in names, labels[i])
            note("new: is unknown or none", names[0] not in labels, labels[i])
            note("new: another species is listed", bool(set(names) & set(labels) - {labels[i]}))
            for change, y, sr in (
                ("30 dB quieter", sounds[i] / 32, SR),
                ("after 1 s of silence", np.pad(sounds[i], (SR, 0)), SR),
                ("at 16 kHz", resample(sounds[i], SR, 16_000), 16_000),
            ):
                note(f"new, {change}: same first", listed(judge, y, sr)[0] == names[0])
        for kind, numbers in ("new", folds == fold), ("taught", folds != fold):
            for i, j in pairs(np.flatnonzero(numbers)):
                names, own = listed(judge, mixture(i, j)), {labels[i], labels[j]}
                note(f"mixture of {kind}: both", both := own <= set(names))
                note(f"mixture of {kind}: a wrong one", bool(set(names) & set(labels) - own))
                if kind == "new" and (alone[i][0], alone[j][0]) == (labels[i], labels[j]):
                    note("mixture of new, each named alone: both", both)
        for y in rain:
            for seconds in 3, 60:
                names = listed(judge, y[: seconds * SR])
                note(f"{seconds} s of rain: is none", names == ["none"])
                note(f"{seconds} s of rain: gets a taught name", names[0] in labels)
    for what, by_label in sorted(shares.items()):
        share = np.mean([np.mean(each) for each in by_label.values()])
        print(f"{what}: {share:.0%} of {sum(map(len, by_label.values()))}")


def taught(entries: list[Entry]) -> Recogniser:
    with tempfile.TemporaryDirectory() as folder:
        with (table := Path(folder, "labels.csv")).open("w", encoding="utf-8", newline="") as file:
            rows = [(entry.path.resolve(), entry.labels[0], entry.group) for entry in entries]
            csv.writer(file).writerows([("file", "label", "group"), *rows])
        return Recogniser.load(train(table, threads=1).brain)


def measure() -> list[Row]:
    with threadpool_limits(1):
        return accuracy(Path(sys.argv[1])) if sys.argv[1:] else speed()


if __name__ == "__main__":
    if "--presence" in sys.argv:
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            presence(Path(sys.argv[1]))
    else:
        show(measure())
