import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tungara.audio import Medium, absorption_db_per_m
from tungara.core.errors import InputError


def test_absorption_matches_the_standards_table(data):
    table = np.genfromtxt(data / "air" / "iso9613-1.csv", delimiter=",", names=True)
    ours = absorption_db_per_m(table["exact_hz"], table["temp_c"], table["rh_pct"])
    assert 1000 * ours == pytest.approx(table["table_db_per_km"], rel=0.01)


def test_over_water_only_the_air_absorbs():
    loss = Medium(20, 70, "water").loss_db([0.1, 0.5, 100.5], [500, 4000])
    assert not loss[:2].any()
    assert loss[2] == pytest.approx(100 * absorption_db_per_m([500, 4000], 20, 70))


def excess_db(medium, distance_m, f_hz, *heights_m):
    """Beyond what spreading and the air take."""
    air = Medium(medium.temperature_c, medium.humidity_percent)
    return medium.loss_db(distance_m, f_hz, *heights_m) - air.loss_db(distance_m, f_hz)


def test_grass_gives_the_textbooks_dip():
    """Salomons 2001: both ends 2 m up and 100 m apart, at 200 kPa s/m^2."""
    f_hz = np.arange(100, 1500)
    loss_db = excess_db(Medium(20, 70, "grass"), 100, f_hz, 2, 2)[0]
    assert loss_db.max() == pytest.approx(12.7, abs=0.5)
    assert f_hz[loss_db.argmax()] == pytest.approx(395, rel=0.02)


def test_water_cancels_a_pitch_whose_echo_is_half_a_cycle_late():
    medium, f_hz = Medium(), np.arange(300, 2000)
    lag_s = (np.hypot(20, 4) - 20) / medium.speed_m_per_s
    loss_db = excess_db(medium, 20, f_hz, 2, 2)[0]
    assert f_hz[loss_db[:500].argmax()] == pytest.approx(0.5 / lag_s, abs=2)
    assert loss_db.min() == pytest.approx(-5.9, abs=0.1)


@given(st.floats(0, 30), st.floats(30, 200))
def test_a_caller_on_water_reaches_any_height_as_in_open_air(listener_m, distance_m):
    assert not excess_db(Medium(), distance_m, [200, 6400], 0, listener_m).any()
    assert excess_db(Medium(), distance_m, 500, 1e-4, listener_m) == pytest.approx(0, abs=0.01)


@given(st.sampled_from(["water", "grass", "forest"]), st.floats(0, 5))
def test_a_stated_level_is_what_a_meter_reads_at_half_a_metre(ground, height_m):
    loss_db = Medium(ground=ground).loss_db(0.5, np.geomspace(200, 6400, 999), height_m, height_m)
    assert 10 * np.log10(np.mean(10 ** (-loss_db / 10))) == pytest.approx(0, abs=1)


def test_soft_ground_silences_high_calls_along_it_but_not_from_a_perch():
    grass, soil = Medium(ground="grass"), Medium(ground="grass", flow_resistivity=3000)
    assert excess_db(grass, 8, 3000) > 15
    assert excess_db(soil, 8, 3000) < 5
    assert np.median(excess_db(grass, 8, np.arange(2000, 4000), 1, 1)) < 0


@pytest.mark.parametrize("height_m", [0, 0.5, 1, 2])
@pytest.mark.parametrize("site", ["guiana", "jura"])
def test_forests_take_what_was_measured_in_them(data, site, height_m):
    table = np.genfromtxt(data / "forest" / "octaves.csv", None, delimiter=",", names=True)
    clear = table["signal_db"] - table["background_db"] >= 3
    rows = table[clear & (table["site"] == site) & ~np.isin(table["distance_m"], [0.5, 10])]
    misses_db = []
    for row in rows:
        f_hz = row["octave_hz"] * np.linspace(0.5**0.5, 2**0.5, 60)
        loss_db = excess_db(
            Medium(20, 80, "forest"), [row["distance_m"], 10], f_hz, *[height_m] * 2
        )
        there_db, at_10_m_db = -10 * np.log10(np.mean(10 ** (-loss_db / 10), axis=1))
        misses_db.append(there_db - at_10_m_db - row["excess_re_10m_db"])
    assert len(misses_db) > 30
    assert np.sqrt(np.mean(np.square(misses_db))) < 2.5


def test_sound_is_faster_in_warm_air():
    assert [Medium(t).speed_m_per_s for t in (0, 20)] == pytest.approx([331.3, 343.2], abs=0.1)


def test_a_misspelt_ground_names_the_right_one():
    with pytest.raises(InputError, match="did you mean 'grass'"):
        Medium(ground="gras")
