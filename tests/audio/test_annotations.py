import pytest

from tungara.audio.annotations import Detection, Mark, raven_table, read_marks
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
    ],
)
def test_a_fault_is_named_with_its_line(write, text, message):
    with pytest.raises(InputError, match=message):
        read_marks(write(text, "marks.txt"))


def test_detections_read_back_and_hold_no_formula(write):
    text = raven_table([Detection(1, 1.5, "=frog()", 0.9, 200, 900)])
    assert "\t=" not in text
    assert read_marks(write(text, "marks.txt")) == [Mark(1, 1.5, "=frog()")]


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
