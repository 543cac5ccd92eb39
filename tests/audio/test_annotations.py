from pathlib import Path

import pytest

from tungara.audio.annotations import Detection, Mark, raven_table, read_marks, table_names
from tungara.core.errors import InputError

RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\t"


@pytest.mark.parametrize(
    "text",
    [
        "2\t2.5\tgreen frog\n0.5\t1.25\tpeeper\n",
        "\ufeff0,5\t1,250\tpeeper\r\n\\\t100,0\t900,0\r\n\r\n2,0\t2,5\tgreen frog\r\n",
        f"{RAVEN}Species\n1\tSpectrogram 1\t0.5\t1.25\tpeeper\n2\tS\t2\t2.5\tgreen frog",
        f"{RAVEN}Annotation\t\n1\tWaveform\t0,5\t1,25\tpeeper\n1\tSpectrogram\t0,5\t1,25\tpeeper"
        "\n2\tS\t2\t2,5\tgreen frog",
        "label,start_s,end_s\npeeper,.5,1.25\ngreen frog,2,2.5",
        f"{RAVEN}Species\tBegin Path\tFile Offset (s)\n1\tS\t1\t2\tx\tC:\\a.wav\t1\n"
        "2\tS\t60.5\t61.25\tpeeper\tC:\\B.WAV\t0.5\n3\tS\t62\t62.5\tgreen frog\tC:\\B.WAV\t2",
        f"{RAVEN}Species\tFile Offset (s)\n1\tWaveform\t60.5\t61.25\tpeeper\t\n"
        "1\tS\t60.5\t61.25\tpeeper\t0.5\n2\tS\t62\t62.5\tgreen frog\t2\n2\tSpectrum\t\t\tx\t",
        f"{RAVEN}Annotation\tWho\tNotes\tPeak Freq (Hz)\tBegin Date\n"
        '1\tS\t0.5\t1.25\t\tpeeper\t"far\t3\t1 May\n2\tS\t2\t2.5\t\tgreen frog\t\t3\t1 May',
        "0.5\t1.25\tPseudacris crucifer, peeper\t0.91\n2\t2.5\tRana clamitans_green frog\t0.3\n",
        f"{RAVEN}Common Name\tSpecies Code\tConfidence\n1\tS\t0\t3\tnocall\tnocall\t1.0\n"
        "2\tS\t0.5\t1.25\tpeeper\tsprpee\t0.9\n3\tS\t2\t2.5\tgreen frog\tgrefro\t0.8",
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n0,3,X y,z,0.5,/a.wav\n"
        "0.5,1.25,P c,peeper,0.9,/b.wav\n2,2.5,R c,green frog,0.8,/b.wav",
        "start [ms]\tend [ms]\tkind\n500\t1250\tpeeper\n2000\t2500\tgreen frog",
    ],
)
def test_marks_read_the_same_from_either_program(write, text):
    marks = read_marks(write(text, "marks.txt"), "b.wav")
    assert marks == [Mark(0.5, 1.25, "peeper"), Mark(2, 2.5, "green frog")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0\t1\ta\n3\t2\tb", "line 2: it runs from 3 to 2 s"),
        ("0\t1\ta\n3\tsoon\tb", "line 2: 'end' should be a number"),
        ("Selection\tBegin Time (s)\n1\t2", "no column 'End Time"),
        ("-5\t1\ta", "line 1: it runs from -5 to 1 s"),
        (f"{RAVEN}Who\tWhere\n1\tS\t1\t2\tx\ty", "could be under 'Who' or 'Where'"),
        (f"{RAVEN}Begin File\n1\tS\t1\t2\ta.wav\n2\tS\t8\t9\tb.wav", "add .*File Offset"),
    ],
)
def test_a_fault_is_named_with_its_line(write, text, message):
    with pytest.raises(InputError, match=message):
        read_marks(write(text, "marks.txt"))


def test_detections_read_back_and_hold_no_formula(write):
    text = raven_table([Detection(1, 1.5, "=frog()", 0.9, 200, 900)], Path("a b/c.wav"))
    assert "\t=" not in text
    assert read_marks(write(text, "marks.txt"), "a b/c.wav") == [Mark(1, 1.5, "=frog()")]
    assert read_marks(write(text, "marks.txt"), "d.wav") == []


def test_every_sample_of_other_people_loads(data):
    marks = {path.name: read_marks(path) for path in (data / "annotations").rglob("*.txt")}
    assert sorted(name for name in marks if not marks[name]) == [
        "EmptyExample.Table.1.selections.txt",
        "Recording_1_Segment_01.Table.1.selections.txt",
    ]
    assert marks["spinetail.txt"][0] == Mark(0.101385, 0.36752, "SP")
    assert marks["raven_with_Annotation_col.txt"][0].label == "CSWA"


def test_audacity_labels_that_went_through_a_spreadsheet(write):
    assert read_marks(write('"5E-01"\t"1.25"\t"green frog"\n')) == [(0.5, 1.25, "green frog")]
    with pytest.raises(InputError, match="line 1: 'start' should be a number, not 'Survey'"):
        read_marks(write("Survey\n0.5\t1.25\tgreen frog\n"))


@pytest.mark.parametrize("text", ["-0.02\t1\ta", f"{RAVEN}Species\n1\tS\t-0.02\t1\ta"])
def test_a_start_just_below_zero_is_zero(write, text):
    assert read_marks(write(text)) == [(0, 1, "a")]


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("toad; peeper", ["peeper", "toad"]),
        ("toad+peeper", ["peeper", "toad"]),
        ("toad, peeper", ["peeper", "toad"]),
        ("Peeper and toad", ["Peeper", "toad"]),
        ("Treefrog, Gray", ["Treefrog, Gray"]),
        ("Hyla chrysoscelis/versicolor", ["Hyla chrysoscelis/versicolor"]),
        ("peeper (far; faint)", ["peeper (far; faint)"]),
        ("whine+2", ["whine+2"]),
    ],
)
def test_a_cell_may_hold_several_species(write, cell, labels):
    assert [mark.label for mark in read_marks(write(f"0\t1\tpeeper\n2\t3\t{cell}"))[1:]] == labels


def test_equal_file_names_are_told_apart_by_their_folders(write):
    files = ["north\\Data\\1.WAV", "south\\Data\\1.WAV", "south\\Data\\2.WAV"]
    rows = [f"{n}\tS\t{9 * n}\t{9 * n + 1}\t{n}\tE:\\{file}\t0" for n, file in enumerate(files)]
    table = write("\n".join([f"{RAVEN}Species\tBegin Path\tFile Offset (s)", *rows]))
    assert read_marks(table, "copy/South/Data/1.flac") == [(0, 1, "1")]
    assert read_marks(table, "north/Data/2.WAV") == []
    with pytest.raises(InputError, match=r"could be E:.north.* or E:.south"):
        read_marks(table, "1.WAV")


def test_the_tables_of_namesakes_keep_their_folders():
    names = table_names([*map(Path, ["a/north/1.wav", "a/south/1.WAV", "a/2.wav", "a/2.mp3"])])
    expected = ["north/1.Table.1", "south/1.Table.1", "2.Table.1", "2.Table.2"]
    assert names == [Path(f"{name}.selections.txt") for name in expected]


def test_a_space_between_thousands_does_not_end_an_audacity_time(write):
    assert read_marks(write("1 204,5\t1 205,25\tgreen frog", "a.txt")) == [
        (1204.5, 1205.25, "green frog")
    ]
