import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.core.errors import InputError
from tungara.core.files import read_text, write_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text", ["", "Éa\n", "a,b\n1,éèê\n", "# 25°C ±2 µs\n", '"a","é"\n', "[é] # coding: cp1252\n"]
)
def test_text_reads_the_same_however_windows_saved_it(tmp_path, encoding, ending, text):
    (tmp_path / "a").write_bytes(text.replace("\n", ending).encode(encoding))
    assert read_text(tmp_path / "a") == text


@given(st.text("éÜµ€²ŁźЖ蛙♂🐸a1 ,\t\n"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_a_code_page(tmp_path_factory, text, encoding):
    (path := tmp_path_factory.mktemp("t") / "a").write_bytes(text.encode(encoding))
    assert read_text(path) == text


def test_what_is_not_text_is_refused(tmp_path):
    (tmp_path / "a").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match="not text in a known encoding"):
        read_text(tmp_path / "a")


def test_a_file_name_of_any_bytes_can_be_written_down(tmp_path):
    write_text(tmp_path / "a", "caf\udce9.wav")
    assert read_text(tmp_path / "a") == r"caf\udce9.wav"
