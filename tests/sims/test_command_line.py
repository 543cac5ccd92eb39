"""The words of a command, on Windows, where the shell expands none of them."""

from pathlib import Path

import pytest

from tungara.sims.cli import expanded


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    for name in "call1.wav", "call[1].wav", "call2.wav":
        Path(name).touch()


@pytest.mark.parametrize(
    "word", ["~old.wav", "$HOME.toml", "%HOME%", "a$$b", "call[1].wav", "call[2].wav", "a=*", ""]
)
def test_a_name_stays_as_it_was_typed(word):
    assert list(expanded([word])) == [word]


def test_wildcards_and_the_home_folder_are_filled_in(tmp_path):
    assert list(expanded(["call?.wav", "call[1]*"])) == ["call1.wav", "call2.wav", "call[1].wav"]
    assert [Path(word) for word in expanded(["~/*2.wav", "~"])] == [
        tmp_path / "call2.wav",
        tmp_path,
    ]
