import base64
import io
import json
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree.ElementTree import tostring

import numpy as np
import pytest
import soundfile
from matplotlib.figure import Figure
from PIL import Image

from tungara.core.errors import InputError
from tungara.sims import evolve, run, sweep
from tungara.sims.cli.sweeping import report
from tungara.sims.report import write_report
from tungara.sims.report.charts import chart
from tungara.sims.report.folder import Folder
from tungara.sims.report.sweep_figure import measures_of
from tungara.sims.statistics import number, where

MARKUP = '</title></pre><script>alert(1)</script><img src="x" onerror="y">&amp;'


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.text = [], ""
        self.source = (folder / "report.html").read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def file(self, wanted):
        (address,) = (a.get("src") or a["href"] for tag, a in self.tags if tag == wanted)
        return io.BytesIO(base64.b64decode(address.partition(",")[2]))


def test_a_runs_report_has_its_figures_and_needs_no_other_file():
    result = run("chorus", seconds=20, seed=1, audio=True)
    page = Page(result.folder)
    for words in "Spectrogram", "Who called when", "Tracks", "Phase between", "0 to 15 s of 20 s":
        assert words in page.text
    assert f"{result.metrics['males.overlap']:.0%}" in page.text
    addresses = [a[key] for _, a in page.tags for key in ("src", "href") if key in a]
    addresses = [address for address in addresses if not address.startswith("#")]
    assert [address[:10] for address in addresses] == ["data:image", "data:audio"]
    assert soundfile.info(page.file("audio")).duration == pytest.approx(15, abs=0.1)
    assert write_report(result.folder).read_text("utf-8") == page.source


def test_the_spectrogram_and_the_player_have_a_sound_at_its_time_and_pitch(tone):
    played = {"file": tone(1600, 0.5), "start_s": 1, "plays": 1}
    settings = {f"speakers.s.{key}": value for key, value in played.items()}
    settings |= {"animals.males.count": 0}
    page = Page(run("treefrogs", seconds=2, seed=1, audio=True, settings=settings).folder)
    shades = np.asarray(Image.open(page.file("image")).convert("L"))
    rows, columns = np.nonzero(shades >= shades.max() - 15)
    assert 6400 * (1 - rows.mean() / len(shades)) == pytest.approx(1600, abs=60)
    assert 2 * columns.mean() / shades.shape[1] == pytest.approx(1.25, abs=0.05)
    y, sr = soundfile.read(page.file("audio"))
    assert abs(np.fft.rfft(y[:, 0])).argmax() * sr / len(y) == pytest.approx(1600, abs=5)


def test_a_large_run_has_a_small_report_that_says_what_it_leaves_out():
    settings = {"animals.males.count": 500, "world.size_m": [90, 90], "record.tracks_hz": 25}
    settings |= {"animals.males.layout": "grid", "animals.males.centre_m": [45, 45]}
    page = Page(run("treefrogs", seconds=4, seed=1, settings=settings).folder)
    assert len(page.source) < 300_000
    assert "first 40 of 500 callers" in page.text
    assert "400 of the animals" in page.text


@pytest.mark.parametrize(
    "settings",
    [
        {"run.seconds": 0.001, "record.audio": True},
        {"animals.males.count": 0, "record.audio": True, "world.noise_db": -100},
        {"record.calls": False, "record.tracks_hz": 0},
    ],
)
def test_a_run_with_little_to_show_has_a_sound_report(settings):
    page = Page(run("treefrogs", seed=1, settings={"run.seconds": 1} | settings).folder)
    assert "seed 1" in page.text
    assert not any("nan" in value[:2000] for _, a in page.tags for value in [a.get("d", "")])


def test_a_report_says_who_chose_whom_and_a_table_has_no_trait_that_a_group_lacks():
    played = {"species": "tungara-male", "period_s": 2, "level_db": 90, "position_m": [7, 7]}
    settings = {f"speakers.s.{key}": value for key, value in played.items()}
    result = run("chorus", seconds=30, worlds=6, seed=1, settings=settings)
    counts = [np.sum(result.table("choices")["choice_group"] == k) for k in ("", "males", "s")]
    assert min(counts) > 0
    assert "nobodymalessfemales{}{}{}".format(*counts) in Page(result.folder).text
    animals = result.table("animals")
    assert np.array_equal(np.isnan(animals["calm_bias"]), animals["group"] == "females")


def test_users_words_stay_text():
    ran = run("treefrogs", seconds=1, settings={"description": MARKUP})
    swept = sweep("treefrogs", {"description": [MARKUP, "b"]}, seconds=1, replicates=2, threads=1)
    for page in Page(ran.folder), Page(swept.folder):
        assert MARKUP in page.text
        assert not [tag for tag, a in page.tags if tag == "script" or "onerror" in a]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [MARKUP, r"$\frac{$ and $x$", "アマガエル", "bell\a"])
def test_users_words_stay_text_in_a_chart(name, write, tmp_path):
    with chart((name, "y")) as (axes, svg):
        axes.set_yticks([0], [name])
    assert [each.text for each in svg.iter("text")].count(name.replace("\a", "\ufffd")) == 2
    write(tostring(svg, "unicode", method="html"), "report.html")
    assert not [tag for tag, a in Page(tmp_path).tags if tag == "script" or "onerror" in a]


@pytest.mark.filterwarnings("ignore:.*bank_m has no effect")
def test_a_sweeps_figure_has_words_and_units_and_its_measures_can_be_chosen(monkeypatch):
    def labels():
        return [(a.get_title("left"), a.get_xlabel(), a.get_ylabel()) for a in figures[-1].axes]

    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: (figures.append(f), save(f, *a, **k)))
    vary = {"world.noise_db": [30, 60, 90], "world.ground": ["water", "grass"]}
    result = sweep("chorus", vary, seconds=30, replicates=2, seed=1, threads=1)
    assert Image.open(result.folder / "figure.png").width > 2000
    assert labels()[0] == ("males", "noise (dB)", "call rate (calls/s)")
    assert ("females", "noise (dB)", "choice latency (s, restricted mean)") in labels()
    report(result.folder, ["females.distance_m, calls"], "ground", "pdf")
    assert [each[1:] for each in labels()] == [
        ("ground", "distance travelled (m)"),
        ("ground", "calls each"),
    ]
    (line,) = (each for each in figures[-1].axes[1].lines if each.get_label() == "noise 60 dB")
    means = where(result.table("means"), measure="males.calls", **{"world.noise_db": 60})
    assert line.get_ydata().tolist() == means["mean"].tolist()
    assert (result.folder / "figure.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match=r"did you mean 'males\.overlap_ratio'"):
        report(result.folder, ["overlap_ration"])


def test_an_evolutions_report_has_its_curves():
    settings = {"evolve.population": 4, "evolve.episodes": 1, "evolve.test_episodes": 2}
    result = evolve("forage", generations=3, seed=1, settings=settings | {"run.seconds": 1})
    starting = f"the starting animals{number(result.metrics['starting_score'])}on the same"
    for words in "Fitness", "champion's score", starting:
        assert words in Page(result.folder).text
    assert "Activation rate" not in Page(result.folder).text  # it never changed
    (result.folder / "history.csv").write_text("generation,best,activation_hz\n1,0,50\n2,1,40\n")
    assert "Activation rate" in Page(write_report(result.folder).parent).text


def test_an_experiments_report_has_its_estimates_figure_and_sounds(write, tone, tmp_path):
    metrics = {"gain": 2.5, "gain.ci_low": 2, "gain.ci_high": 3}
    write(json.dumps({"experiment": "x", "seed": 1, "metrics": metrics}), "summary.json")
    Image.new("L", (7, 5)).save("figure.png")
    tone(700, 0.5)
    page = Page(write_report(tmp_path).parent)
    assert "gain2.52 to 3" in page.text
    assert Image.open(page.file("img")).size == (7, 5)
    assert soundfile.info(page.file("audio")).duration == pytest.approx(0.5, abs=0.1)


def test_a_long_history_is_thinned_evenly_to_its_end(write, tmp_path):
    write('{"metrics": {}}', "summary.json")
    write("generation\n" + "".join(f"{n}\n" for n in range(1, 9000)), "history.csv")
    kept = Folder(tmp_path).curves("history.csv")["generation"]
    assert (kept[0], kept[-1], len(set(np.diff(kept[:-1])))) == (1, 8999, 1)
    assert 500 <= len(kept) <= 1001


def test_a_folder_that_is_not_tungaras_is_refused(write, tmp_path):
    with pytest.raises(InputError, match=r"summary\.json"):
        write_report(tmp_path)
    write("[1]", "summary.json")
    with pytest.raises(InputError, match="not a summary"):
        write_report(tmp_path)


def test_a_run_and_its_report_import_no_slow_library():
    script = (
        "import sys; from tungara.sims import run; run('chorus', seconds=1, audio=True); "
        "print(*{'matplotlib.pyplot', 'pandas', 'distributed', 'librosa'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


@pytest.fixture
def labelled():
    """One frog 60 m from the nearer of two microphones, where its sound is 173 ms late."""
    settings = {"world.size_m": [120, 6], "world.noise_db": -20, "run.worlds": 2}
    settings |= {"animals.males.positions_m": [[5, 3]], "animals.males.period_s": 0.9}
    settings |= {"microphones.far.position_m": [115, 3], "microphones.near.position_m": [65, 3]}
    return run("treefrogs", seconds=6, seed=1, audio=True, settings=settings).folder


@pytest.mark.filterwarnings("ignore:.*-20 can't be heard")
def test_labels_line_up_with_the_waveform(labelled):
    y, sr = soundfile.read(labelled / "audio.wav")
    raven = np.loadtxt(
        labelled / "calls.selections.txt", delimiter="\t", skiprows=1, usecols=range(2, 7)
    )
    assert set(raven[:, 0]) == {2}
    loud = np.flatnonzero(abs(y[:, 1]) > 0.03 * abs(y[:, 1]).max()) / sr
    calls = np.split(loud, np.flatnonzero(np.diff(loud) > 0.1) + 1)
    np.testing.assert_allclose(raven[:, 1:3], [call[[0, -1]] for call in calls], atol=0.005)
    np.testing.assert_array_equal(
        np.loadtxt(labelled / "calls.labels.txt", usecols=(0, 1)), raven[:, 1:3]
    )
    power, hz = abs(np.fft.rfft(y[:, 1])) ** 2, np.fft.rfftfreq(len(y), 1 / sr)
    assert power[(hz > raven[0, 3]) & (hz < raven[0, 4])].sum() > 0.9 * power.sum()


@pytest.mark.filterwarnings("ignore:.*-20 can't be heard", "ignore:.*inplace keyword")
def test_crowsetta_reads_the_labels(labelled):
    formats = pytest.importorskip("crowsetta").formats
    boxes = formats.bbox.Raven.from_file(labelled / "calls.selections.txt").to_bbox()
    segments = formats.seq.AudSeq.from_file(labelled / "calls.labels.txt").to_seq(round_times=False)
    assert [box.label for box in boxes] == list(segments.labels) == ["males 0"] * len(boxes)
    assert [box.onset for box in boxes] == pytest.approx(segments.onsets_s)
    assert len(boxes) >= 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [(",", ";", "calls.csv: it was emptied, or saved in"), ("start_s", "start", "'start_s'")],
)
def test_an_edited_table_is_refused_with_its_cause(tmp_path, old, new, message):
    calls = run("treefrogs", seconds=2, out=tmp_path).folder / "calls.csv"
    calls.write_text(calls.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        report(tmp_path)


def test_a_second_kind_of_male_leaves_panels_for_the_females():
    ends = "call_rate_hz", "overlap_ratio", "synchrony"
    names = [f"{group}.{end}" for end in ends for group in ("toads", "peepers")]
    names += ["females.chose_share"]
    means = {"measure": np.repeat(names, 3), "mean": np.random.default_rng(0).random(21)}
    assert measures_of(means, ()) == [name for name in names if name != "peepers.synchrony"]
