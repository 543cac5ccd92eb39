"""The recogniser beside MFCCs: `python benchmarks/recognition.py [LABELS.csv]`.

Speed is measured on synthetic calls. Accuracy needs a table of labelled field recordings.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import librosa
import numpy as np
import soundfile
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from timing import Row, rates, show

from tungara.agents.nets.recogniser import Recogniser
from tungara.audio import Call, Utterance
from tungara.audio.recordings import read_mono
from tungara.sims import choose, classify, train
from tungara.sims.recognition.classifying import judge_with
from tungara.sims.recognition.labels import read_labels
from tungara.sims.recognition.listening import power_of
from tungara.sims.recognition.validation import cross_validate

SR, BLOCK_S, BLOCKS, CLIPS = 44_100, 6, 80, 60
SEEDS = range(8)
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
        judge_with(recogniser, detections)(power_of([block] * BLOCKS, SR, recogniser.ear))
        return BLOCK_S * BLOCKS

    def mfccs() -> float:
        mfcc_windows(np.tile(block, 10), SR)
        return BLOCK_S * 10

    plain, timed, theirs = rates(lambda: ours(False), lambda: ours(True), mfccs, rounds=2)
    return [
        Row("Classifying 44.1 kHz audio", "x real time", plain, PEER, theirs, 2),
        Row("With detections", "x real time", timed, PEER, theirs),
        clips,
        females,
    ]


def short_files(recogniser: Recogniser, folder: Path) -> Row:
    """Each file costs the net 7 s more, in which it settles to the file's background."""
    soundfile.write(clip := folder / "clip.wav", synthetic(1000)[: 3 * SR], SR)

    def ours() -> float:
        return len(classify(recogniser.brain, [clip] * CLIPS, threads=1))

    def mfccs() -> float:
        return len([mfcc_windows(*soundfile.read(clip, dtype="float32")) for _ in range(CLIPS)])

    mine, theirs = rates(ours, mfccs, rounds=2)
    return Row("Classifying WAV files of 3 s", "files/s", mine, PEER, theirs)


def choosers(recogniser: Recogniser, folder: Path) -> Row:
    """Whole tests, each with its sounds made ready and its report written."""
    recogniser.brain.save(brain := folder / "brain.npz")
    own, other = recogniser.labels[:2]

    def test(*stimuli: str | Path, trials: int, **receiver: Any) -> float:
        out = tempfile.mkdtemp(dir=folder)
        with warnings.catch_warnings(action="ignore"):
            choose(*stimuli, trials=trials, seed=1, threads=1, out=out, **receiver)
        return trials

    sounds = folder / f"{own}.wav", folder / f"{other}.wav"
    mine, theirs = rates(
        lambda: test(*sounds, trials=100, brain=brain, label=own),
        lambda: test("tungara-male", "tungara-male", trials=1000),
        rounds=1,
    )
    return Row("choose, with a recogniser", "females/s", mine, "the default female", theirs)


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


def measure() -> list[Row]:
    with threadpool_limits(1):
        return accuracy(Path(sys.argv[1])) if sys.argv[1:] else speed()


if __name__ == "__main__":
    show(measure())
