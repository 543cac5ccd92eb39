import pytest

from tungara.sims.recognition.labels import read_labels

RAVEN = "Begin Time (s)\tEnd Time (s)\tFile Offset (s)\tBegin Path\t"


def labels(write, rows, marks=""):
    write(marks, "all.txt")
    entries, faults = read_labels(write("file,label,annotations\n" + rows, "labels.csv"))
    return {f"{e.path.parent.name}/{e.path.stem}": e.labels for e in entries}, faults


def test_a_shared_table_gives_each_recording_only_its_own_marks(write):
    marks = f"{RAVEN}Species\n1\t2\t1\tE:\\north\\1.wav\ttoad"
    found = labels(write, "north/1.wav,,all.txt\nsouth/1.wav,,all.txt", marks)
    assert found == ({"north/1": ("toad",), "south/1": ("none",)}, [])


def test_a_renamed_recording_keeps_its_table_but_not_one_of_other_files(write):
    marks = f"{RAVEN}Species\n1\t2\t1\tE:\\1.wav\ttoad"
    assert labels(write, "a/new.wav,,all.txt", marks) == ({"a/new": ("toad",)}, [])
    found, (fault,) = labels(write, "a/new.wav,,all.txt", marks + "\n8\t9\t1\tE:\\2.wav\ttoad")
    assert (found, "all.txt names other files" in fault) == ({}, True)


@pytest.mark.parametrize("label", ["Spring Peeper", "sprpee", "my name for it"])
def test_a_rows_label_may_be_in_any_column_or_in_none(write, label):
    marks = (
        f"{RAVEN}Common Name\tSpecies Code\tQuality\n1\t2\t1\t1.wav\tSpring Peeper\tsprpee\tgood"
    )
    marks += "\n3\t4\t3\t1.wav\tSpring Peeper\tsprpee\tpoor"
    assert labels(write, f"a/1.wav,{label},all.txt", marks) == ({"a/1": (label,)}, [])


def test_a_recording_may_have_several_species(write):
    found, _ = labels(write, 'a/1.wav,toad,\na/2.wav,"Toad, peeper",\na/3.wav,nocall,')
    assert found == {"a/1": ("toad",), "a/2": ("peeper", "toad"), "a/3": ("none",)}


def test_a_curled_apostrophe_or_a_full_stop_makes_no_new_label_or_group(write):
    table = write("file,label,group\na.wav,Cope's frog,Ana\nb.wav,Cope\u2019s frog.,Ana.", "t.csv")
    assert {entry[1:3] for entry in read_labels(table)[0]} == {(("Cope's frog",), "ana")}
