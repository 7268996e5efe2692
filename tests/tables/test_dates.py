"""A date reads back as itself, however it is written."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.tables.helpers import beside_noise, fit, seeded, table

DAYS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y"),
    *("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%d%b%y", "%d%b%Y", "%B %d, %Y"),
    *("%b. %d %Y", "%A, %d %B %Y", "%a %b %d %Y", "%Y-%b-%d", "%Y年%m月%d日", "%dth of %B %Y"),
    *("%a %d/%m/%y", "%d / %m / %Y", "%Y\u2013%m\u2013%d", "'%d\\%m\\%Y"),
]
CLOCKS = ["", " %H:%M:%S", "T%H:%M:%S.%f", ", %I:%M:%S %p", " %H:%M:%SZ", " %H:%M:%S +0530"]
TIMES = pd.Series(
    pd.Timestamp("2012-01-01")
    + pd.to_timedelta(np.random.default_rng(0).integers(2 * 10**8, size=60), "s")
)


def seconds(times):
    return (pd.Series(times) - pd.Timestamp("1970-01-01")).dt.total_seconds().to_numpy()


@seeded
@given(
    st.lists(
        st.datetimes(datetime.datetime(1985, 1, 1), datetime.datetime(2025, 1, 1)), max_size=6
    ),
    st.sampled_from(DAYS),
    st.sampled_from(CLOCKS),
)
def test_a_written_date_reads_back(times, day, clock):
    times = pd.Series([datetime.datetime(1999, 4, 24), *times]).dt.floor("s" if clock else "D")
    column = fit([time.strftime(day + clock) for time in times])
    assert (column.kind, column.note) == ("date", "")
    assert_array_equal(column.values, seconds(times))
    assert_array_equal(column.read(times), column.fields)


@pytest.mark.parametrize("form", DAYS)
def test_text_reads_as_the_dtype_does(form):
    days = TIMES.dt.floor("D")
    column = fit(days.dt.strftime(form))
    assert_array_equal(column.fields, fit(days).fields)
    assert_array_equal(column.read(days.dt.strftime("%Y-%m-%d")), column.fields)
    assert_array_equal(column.read(days.dt.date), column.fields)
    assert not column.note


@pytest.mark.parametrize(
    ("text", "time"),
    [
        *[(text, "2015-04-01") for text in ("Apr-2015", "April 2015", "2015-04", "4/2015")],
        *[(text, "2015-04-01") for text in ("Apr-15", "2015Q2", "Q2 2015", "2015M04")],
        *[(text, "2015-04-24") for text in ("24APR2015", "24 de abril de 2015", "24 avr. 2015")],
        ("24. März 2015", "2015-03-24"),
        ("2015-W17-5", "2015-04-24"),
        ("20150424T103000", "2015-04-24 10:30"),
        ("24APR2015:10:30:00", "2015-04-24 10:30"),
        ("Fri Apr 24 10:30:00 EST 2015", "2015-04-24 10:30"),
        ("April 24, 2015 at 3pm", "2015-04-24 15:00"),
        ("4/24/2015 12:05 a.m.", "2015-04-24 00:05"),
        *[(f"24.04.2015 {clock}", "2015-04-24 10:30") for clock in ("10.30", "10h30", "10:30 Uhr")],
        ("Fri Apr 24 2015 10:30:00 GMT+0200 (CEST)", "2015-04-24 10:30"),
        ("2015_04_24 10:30:00 Europe/Berlin", "2015-04-24 10:30"),
        ("10:30, 24/04/2015", "2015-04-24 10:30"),
        ("Freitag, 24. April 2015", "2015-04-24"),
        *[(f"20150424{clock}", "2015-04-24 10:30") for clock in ("_103000", "-1030", " 10:30:00")],
        ("24-APR-15 10.30.00.000000 PM", "2015-04-24 22:30"),
        ("2015-04-24T10:30:00+02:00[Europe/Paris]", "2015-04-24 10:30"),
        ("2015-04-24 10:30:00 +0000 UTC", "2015-04-24 10:30"),
        ("2015年4月24日 10時30分", "2015-04-24 10:30"),
        ("24/04/2015 à 10:30", "2015-04-24 10:30"),
        ("2015-04-24 24:00", "2015-04-25"),
        ("2015-04-24 (Friday)", "2015-04-24"),
        ("Apr 98", "1998-04-01"),
        ("24-Apr", "2000-04-24"),
        ("14:35", "1970-01-01 14:35"),
        ("2:35 PM", "1970-01-01 14:35"),
        (datetime.time(14, 35), "1970-01-01 14:35"),
        (pd.Period("2015-04"), "2015-04-01"),
        (pd.Period("2015-04-24", "W"), "2015-04-20"),
    ],
)
def test_spellings(text, time):
    assert fit([text]).values == seconds([pd.Timestamp(time)])


@pytest.mark.parametrize("convert", [str, int])
@pytest.mark.parametrize("form", ["%Y%m", "%Y%m%d", "%Y%m%d%H%M%S"])
def test_digits_that_begin_with_a_year_are_a_date(convert, form):
    texts = TIMES.dt.strftime(form)
    assert_array_equal(fit(texts.map(convert)).values, seconds(pd.to_datetime(texts, format=form)))


@pytest.mark.parametrize(
    "cells",
    [
        *(["12", "13"], ["1-5", "6-10"], ["sat", "sun"], ["may", "june"], ["1.2.10", "10.11.12"]),
        ["08:00-12:00", "08:00-16:00"],
        [f"{major}.{minor}.15" for major in range(1, 5) for minor in range(1, 13)],
        [f"{code:05}" for code in range(9000, 70000, 2000)],
    ],
)
def test_what_dateutil_would_take_for_dates_is_not(cells):
    assert fit(cells * 5).kind != "date"


def test_short_dotted_days_are_dates_beside_longer_ones():
    days = TIMES.dt.floor("D")
    assert_array_equal(fit([f"{d.day}.{d.month}.{d:%y}" for d in days]).values, seconds(days))


@pytest.mark.parametrize(
    "count",
    [
        lambda seconds: seconds / 86400 + 25569,
        *(lambda seconds, unit=unit: seconds * unit for unit in (1, 1e3, 1e6, 1e9)),
    ],
)
def test_serial_days_and_unix_times_are_dates_only_in_a_column_of_dates(count):
    expected = seconds(TIMES)
    counts = pd.Series(count(expected))
    assert fit(counts).kind == "number"
    assert_allclose(fit(counts, kind="date").values, expected, rtol=0, atol=1e-3)
    assert_allclose(fit(TIMES).read(counts, judge=True)[:, 0], expected, rtol=0, atol=1e-3)
    assert_allclose(fit([*TIMES[:30], *counts[30:]]).values, expected, rtol=0, atol=1e-3)


def test_a_year_among_dates_is_its_first_day():
    column = fit([*TIMES.astype(str), *map(str, range(1980, 2000))])
    assert_array_equal(column.values[60:], seconds(pd.date_range("1980", periods=20, freq="YS")))


@pytest.mark.parametrize("code", [0, 99991231])
def test_a_databases_codes_among_days_in_digits_are_gaps(code):
    column = fit(pd.Series([*TIMES.dt.strftime("%Y%m%d").astype(int), *[code] * 20]))
    assert_array_equal(column.values, [*seconds(TIMES.dt.floor("D")), *[np.nan] * 20])
    assert np.isnan(column.read([code] * 9, judge=True)).all()


@pytest.mark.parametrize("form", ["%b %y", "%y-%b"])
def test_the_column_says_whether_two_digits_beside_a_month_are_a_year(form):
    column = fit(TIMES.dt.strftime(form))
    assert_array_equal(column.values, seconds(TIMES.dt.to_period("M").dt.start_time))
    assert "months and years" in column.note
    days = pd.Series(pd.date_range("2000-01-01", periods=60, freq="5D"))
    assert_array_equal(fit(days.dt.strftime(form.replace("y", "d"))).values, seconds(days))


def test_the_ends_of_the_calendar_are_gaps():
    ends = ["0001-01-01", "1 Jan 0001", "9999-12-31 24:00", "9999-12-31 23:59:59Z"]
    column = fit(TIMES.dt.tz_localize("Asia/Tokyo"))
    assert np.isnan(column.read(ends, judge=True)).all()


def test_one_instant_in_two_zones_keeps_each_rows_clock():
    instant = pd.Timestamp("2015-04-24 12:00", tz="UTC")
    cells = [instant.tz_convert(zone) for zone in ("Asia/Tokyo", "Europe/Paris")]
    column = fit(TIMES)
    assert_array_equal(column.read(cells), np.vstack([column.read([cell]) for cell in cells]))


def test_one_cell_settles_day_and_month_for_the_column():
    assert fit(["03/04/2015", "13/04/2015"]).values[0] == seconds([pd.Timestamp("2015-04-03")])
    assert fit(["03/04/2015", "04/13/2015"]).values[0] == seconds([pd.Timestamp("2015-03-04")])


def test_day_and_month_that_no_cell_settles_are_an_error():
    with pytest.raises(ValueError, match=r"Column 'c' .* '03/04/2015'.* the day or the month"):
        fit(["03/04/2015", "05/06/2015"])
    for trained in fit(TIMES), fit(TIMES.dt.strftime("%d%b%y")):
        with pytest.raises(ValueError, match="the day or the month"):
            trained.read(["03/04/2015"])


def test_both_orders_in_one_column_are_an_error():
    with pytest.raises(ValueError, match="more than one order"):
        fit([*TIMES.dt.strftime("%d/%m/%Y"), *TIMES[:40].dt.strftime("%m/%d/%Y")])


def test_the_other_order_at_prediction_is_reported():
    column = fit(TIMES.dt.strftime("%d/%m/%Y"))
    with pytest.raises(ValueError, match="is read as dates, but mostly"):
        column.read(TIMES[TIMES.dt.day > 5].dt.strftime("%m/%d/%Y"), judge=True)


def test_the_year_comes_first_if_that_brings_the_dates_together():
    days = TIMES.dt.floor("D")
    column = fit(days.dt.strftime("%y-%m-%d"))
    assert_array_equal(column.values, seconds(days))
    assert "year first" in column.note


def test_years_of_two_digits_stay_in_order_across_a_century():
    births = pd.Series(pd.date_range("1935-01-20", "2004-01-20", periods=30)).dt.floor("D")
    assert_array_equal(fit(births.dt.strftime("%d/%m/%y")).values, seconds(births))


@pytest.mark.parametrize("zone", ["America/New_York", "UTC", "+05:30"])
def test_an_instant_reads_the_same_in_any_zone(zone):
    instants = TIMES.dt.tz_localize("UTC")
    local = instants.dt.tz_convert(zone)
    column = fit(local)
    assert_array_equal(column.values, seconds(local.dt.tz_localize(None)))
    tokyo = instants.dt.tz_convert("Asia/Tokyo")
    for other in tokyo, tokyo.astype(str), list(tokyo), tokyo.dt.strftime("%d %b %Y %T %z"):
        assert_array_equal(column.read(other), column.fields)


def test_objects_bring_their_zone_as_a_dtype_does():
    local = TIMES.dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    assert_array_equal(fit(list(local)).read(local.dt.tz_convert("UTC")), fit(local).fields)


def test_gaps_and_slips_among_dates():
    column = fit([*TIMES.astype(str), None, "?", "9999-12-31", "2015-02-30", "10:30+2500"])
    assert np.isnan(column.fields[60:]).all()
    assert column.note == "has 2 cell(s) read as gaps, such as '10:30+2500'"


@pytest.mark.parametrize(
    "effect",
    [
        lambda times: times.dt.day_of_week == 2,
        lambda times: np.cos(2 * np.pi * (times.dt.hour + times.dt.minute / 60) / 24 + 1),
        lambda times: np.sin(2 * np.pi * times.dt.day_of_year / 365.25 + 1),
    ],
)
def test_weekday_hour_and_season_are_linear_in_the_fields(effect):
    waves = np.c_[fit(TIMES).fields[:, 1:], np.ones(60)]
    wanted = effect(TIMES).to_numpy(float)
    assert_allclose(waves @ np.linalg.lstsq(waves, wanted, rcond=None)[0], wanted, atol=0.03)


def test_the_cycle_that_the_labels_follow_is_the_clearest():
    column = fit(TIMES, labels=(TIMES.dt.hour < 12).astype(int))
    *others, hours = column.reader.amplitudes
    assert hours > max(others)


def test_only_a_trend_that_the_labels_follow_goes_on_beyond_training():
    later = TIMES + pd.Timedelta(days=3000)
    idle, real = (fit(TIMES, labels=y) for y in (np.arange(60) % 2, seconds(TIMES)))
    assert_array_equal(real.read(later)[:, 0], seconds(later))
    assert_array_equal(idle.read(later)[:, 0], seconds(TIMES).max())
    grown = idle.schema.extended(table(beside_noise(later)), np.arange(60) % 2, np.ones(60))
    assert_array_equal(idle._replace(schema=grown).read(later)[:, 0], seconds(later))
