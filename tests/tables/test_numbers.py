"""A number reads back as itself, however it is written."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.tables.helpers import fit, seeded

AMOUNTS = np.random.default_rng(0).lognormal(7, 1.5, 40).round(2)
MARKS = [("", "."), (",", "."), (" ", "."), ("'", "."), ("", ","), (".", ","), ("\u202f", ",")]
FORMS = [
    *("{s}{n}", "{s}${n}", "${s}{n}", "{s}{n} €", "{s}€ {n}", "USD {s}{n}", "{s}{n} CHF", "{n}{s}"),
    *("R$ {s}{n}", "Rs.{s}{n}", "{s}₹{n}", "{s}{n} zł", "{s}{n}%", "{s}{n} %", "{s}{n}kg"),
    *("{s}{n} kmpl", "{s}{n} km/h", "{s}{n}°C", "{s}{n} m²", "{s}{n} kg/m2", "{s}{n} l/100km"),
    *("{s}{n} sq. ft.", "{s}{n} µg/dL", "{s}${n}/month", "{s}{n}円", " {s}{n} "),
    *("AUD ${s}{n}", "S/ {s}{n}", "R{n}{s}", "{s}{n} ft-lb", "{s}{n} kg (net)"),
]


def write(number, marks, form, minus="-"):
    digits = f"{abs(number):,.2f}".translate(str.maketrans({",": marks[0], ".": marks[1]}))
    if minus == "()":
        text = form.format(s="", n=digits)
        return f"({text})" if number < 0 else text
    return form.format(s=minus if number < 0 else "", n=digits)


@seeded
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=12),
    st.sampled_from(MARKS),
    st.sampled_from(FORMS),
    st.sampled_from(["-", "\u2212", "()"]),
)
def test_a_written_number_reads_back(cents, marks, form, minus):
    numbers = np.array([12345, *cents]) / 100
    column = fit([write(number, marks, form, minus) for number in numbers], kind="number")
    assert_array_equal(column.values, numbers)
    assert not column.note


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("marks", [(",", "."), (".", ",")])
def test_written_numbers_are_recognised_without_a_warning(form, marks):
    column = fit([write(number, marks, form) for number in AMOUNTS])
    assert (column.kind, column.note) == ("number", "")
    assert_array_equal(column.fields, AMOUNTS[:, None])
    assert_array_equal(column.read([12.5, "7", None]).ravel(), [12.5, 7, np.nan])


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{!r}", "{:.17e}"]))
def test_any_float_reads_back(number, form):
    assert fit([0.5, 1.5]).read([form.format(number)]).item() == number


@seeded
@given(
    st.lists(st.text("0123456789 .,-+$%():/'eEkTZ٣²apmJan", max_size=12), min_size=1, max_size=9)
)
def test_any_text_is_read_or_refused_by_name(cells):
    try:
        fields = fit(cells * 2).fields
    except ValueError as error:
        assert str(error).startswith("Column 'c' holds")  # noqa: PT017
    else:
        assert_array_equal(fields[: len(cells)], fields[len(cells) :])


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,200", "$950", "$12,000"], [1200, 950, 12000]),
        (["54,808", "31,200", "12"], [54808, 31200, 12]),
        (["1,20,000", "12,34,567.5"], [120000, 1234567.5]),
        (["0,125", "1,200"], [0.125, 1.2]),
        (["1.200", "0.950", "3.125"], [1.2, 0.95, 3.125]),
        (["$51.5k", "$900", "$1.2M"], [51500, 900, 1.2e6]),
        (["1.2k", "900", "3M"], [1200, 900, 3e6]),
        (["1,5 Mio. €", "900 €"], [1.5e6, 900]),
        (["€ 5,-", "€ 7,50"], [5, 7.5]),
        (["1 year", "2 years", "3"], [1, 2, 3]),
        (["7.5/10", "9/10"], [7.5, 9]),
        (["1.5e3 Pa", "2E-2 Pa"], [1500, 0.02]),
        (["5'6\"", "6'0\"", "5' 3"], [5.5, 6, 5.25]),
        (["2h 30m", "1h", "PT1H15M"], [2.5, 1, 1.25]),
        (["25:00:01", "0:59:30"], [90001, 3570]),
        (["2 days 01:00:00", "-1 days +23:00:00"], [176400, -3600]),
        (["8.1*", "1,200.5[3]", '"7"', "'2", "approx. 5", "Age: 9"], [8.1, 1200.5, 7, 2, 5, 9]),
        (["\uff0d\uff12\uff0e\uff15", "\u200e7"], [-2.5, 7]),
        (["%6,9", "12%"], [6.9, 12]),
        (["true", " FALSE"], [1, 0]),
        (["2e-05kg", "1.5kg"], [2e-5, 1.5]),
        (["\u20115", "\u2014 2.5", "[3.5]", "4,"], [-5, -2.5, 3.5, 4]),
        ([" $ 1,200.00 ", " $ -   ", "$ (5.00)"], [1200, 0, -5]),
        (["1½", "¾", "2", "2 ¼"], [1.5, 0.75, 2, 2.25]),
        (["33.9° S", "51.5° N", "1.5° S"], [-33.9, 51.5, -1.5]),
        (["74.0W", "2.35E"], [-74, 2.35]),
        (["5.00 DR", "7.50 CR"], [-5, 7.5]),
        (["5.00 DR", "7.50", "1.00 DR", "3.00"], [-5, 7.5, -1, 3]),
        (["2dr", "4dr"], [2, 4]),
        (["5.9M", "1.2M", "850000", "3100000"], [5.9e6, 1.2e6, 85e4, 31e5]),
        (["5.9m", "1.2m", "8.5", "3"], [5.9, 1.2, 8.5, 3]),
        (["1.2 Cr", "2 Cr", "8500000", "9000000"], [1.2e7, 2e7, 85e5, 9e6]),
        (["3 in", "4 inches", "1 inch", "2 inches"], [3, 4, 1, 2]),
        (["3%", "4 percent", "1%", "2 percent"], [3, 4, 1, 2]),
        (["-2h 30m", "1h 15m"], [-2.5, 1.25]),
        (["P1DT12H0M0S", "P0DT6H0M0S"], [1.5, 0.25]),
        (["1d 01:00:00", "0d 00:00:30"], [90000, 30]),
    ],
)
def test_forms(cells, numbers):
    column = fit(cells)
    assert_allclose(column.fields, np.array(numbers)[:, None])
    assert (column.kind, column.note) == ("number", "")


def test_a_dot_is_a_thousands_mark_if_the_other_cells_say_so():
    column = fit(["1.200", "950", "2.310", "780"])
    assert_array_equal(column.values, [1200, 950, 2310, 780])
    assert "decimal comma" in column.note


def test_a_dot_marks_thousands_beside_small_counts_but_not_beside_a_code_for_a_gap():
    assert_array_equal(fit(["4.964", "49", "7", "12"]).values, [4964, 49, 7, 12])
    assert_array_equal(fit(["4.964", "3.125", "9999"]).values, [4.964, 3.125, np.nan])


@pytest.mark.parametrize(("form", "scale"), [("{}%", 0.01), ("{} CR", 1)])
def test_bare_numbers_that_may_differ_from_the_rest_are_told_apart(form, scale):
    sizes = np.arange(20, 60) + 0.5
    column = fit([form.format(size) if i % 2 else size * scale for i, size in enumerate(sizes)])
    assert_array_equal(column.fields[1::2], np.c_[sizes[1::2], np.ones(20)])
    assert not column.fields[::2, 1].any()
    assert "mixes the units" in column.note


@pytest.mark.parametrize("others", [["refused"] * 9, ["5 g", "7 g"], ["<5 kg"] * 2])
def test_declaring_a_number_confirms_the_guess(others):
    cells = [f"{amount} kg" for amount in AMOUNTS] + others
    guessed, confirmed = fit(cells), fit(cells, kind="number")
    assert (bool(guessed.note), confirmed.note) == (True, "")
    assert_array_equal(confirmed.fields, guessed.fields)


def test_amounts_outlast_much_stray_text():
    column = fit([*AMOUNTS, *(f"see note {letter}" for letter in "abcdefghijklmno")])
    assert_array_equal(column.values, [*AMOUNTS, *[np.nan] * 15])
    assert "15 cell(s) read as gaps" in column.note
    assert fit([*AMOUNTS, *"abcdefghijklmno"], kind="number").note


@pytest.mark.parametrize("unit", ["m3/h", "x10^9/L", "out of 5000"])
def test_digits_in_the_unit_are_no_second_number(unit):
    column = fit([f"{amount} {unit}" for amount in AMOUNTS])
    assert_array_equal(column.fields, AMOUNTS[:, None])
    assert not column.note


def test_durations_are_seconds_in_any_form():
    durations = pd.Series(pd.to_timedelta([90, None, 200_000.5], "s"))
    column = fit(durations)
    assert_array_equal(column.values, [90, np.nan, 200_000.5])
    for other in durations.astype(str), durations.astype(object):
        assert_array_equal(column.read(other), column.fields)
    assert column.read([datetime.timedelta(hours=1), "2 min"]).tolist() == [[3600], [120]]


def test_mixed_units_are_converted_and_go_in_beside_the_number():
    grams = np.arange(700, 1900, 50)
    column = fit([f"{g} g" if g < 1000 else f"{g / 1000} kg" for g in grams])
    assert_allclose(column.values, grams / 1000)
    assert_array_equal(column.fields[:, 1], grams >= 1000)
    assert "['g', 'kg']" in column.note


def test_units_that_do_not_convert_go_in_beside_the_number():
    column = fit([f"{'$€'[i % 2]}{amount}" for i, amount in enumerate(AMOUNTS)])
    assert_array_equal(column.fields, np.c_[AMOUNTS, np.arange(40) % 2])


def test_a_bound_goes_in_beside_the_number():
    column = fit([*map(str, AMOUNTS), "<5", "< 5"])
    assert_array_equal(column.fields[-2:], [[5, 1], [5, 1]])


def test_a_new_unit_is_converted_or_reported():
    column = fit([f"{amount} kg" for amount in AMOUNTS])
    assert column.read(["900 g"], judge=True).item() == pytest.approx(0.9)
    with pytest.warns(UserWarning, match=r"'c' is read as numbers, so 1 cell.* '\$3'"):
        assert np.isnan(column.read(["$3"], judge=True))


@pytest.mark.parametrize("mark", ["?", "n/a", "N/A", "-", "NA", "null", "#DIV/0!", "unknown"])
def test_usual_marks_are_gaps_without_a_word(mark):
    column = fit([*AMOUNTS, *[mark] * 50])
    assert (column.kind, column.note) == ("number", "")
    assert np.isnan(column.values[40:]).all()
    assert np.isnan(fit(pd.Series(AMOUNTS)).read([mark] * 9, judge=True)).all()


def test_other_text_is_a_gap_with_a_warning_and_once_only():
    column = fit([*AMOUNTS, *["refused"] * 20, "l2.5"])
    assert column.note == "has 21 cell(s) read as gaps, such as 'l2.5'"
    assert np.isnan(column.read(["Refused"] * 9, judge=True)).all()


def test_a_column_that_turns_mostly_to_text_is_an_error():
    with pytest.raises(ValueError, match=r"Column 'c' is read as numbers, but mostly .* 'low'"):
        fit(pd.Series(AMOUNTS)).read(["low"] * 6 + [1, 2, None], judge=True)


@pytest.mark.parametrize(
    "levels",
    [
        ["2", "4", "more"],
        ["2", "4", "5more"],
        ["1st", "2nd", "3rd"],
        ["0", "1", "2+"],
        ["A1", "A2"],
        ["0-9", "10-19"],
        ["4 (auto)", "4 (manual)"],
    ],
)
def test_a_few_levels_with_digits_are_categories(levels):
    assert fit(levels * 10).reader.levels == tuple(levels)


@pytest.mark.parametrize("form", ["E{}.9", "shop {}", "QX {}", "{}-1{}0"])
def test_codes_are_no_numbers(form):
    assert fit([form.format(i, i + 5) for i in range(40, 70)] * 3).kind == "category"


@pytest.mark.parametrize("code", [-9999, -999, -99, 9999, 999.9])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_row_of_nines_far_from_the_rest_is_a_gap(code, as_text):
    numbers = pd.Series(np.where(np.arange(40) % 2, code, np.log(AMOUNTS) - 7))
    column = fit(numbers.astype(str) if as_text else numbers)
    assert_array_equal(column.values, numbers.where(numbers != code))
    assert f"{code} read as a gap" in column.note
    assert_array_equal(fit(numbers, kind="number").values, numbers)


def test_nines_among_their_like_are_numbers():
    assert not np.isnan(fit(pd.Series([*AMOUNTS, 99, 999, 9999])).values).any()
    assert np.isnan(fit(pd.Series([*AMOUNTS, -999])).values[-1])
    assert not np.isnan(fit(pd.Series([1.99, 2.99, 4.99, 99.99])).values).any()


@pytest.mark.parametrize(
    "form", ["{}/{}", "{}Nm@ {}rpm", "{} x {} cm", "({}.5, -{}.25)", "${}K-${}K"]
)
def test_cells_of_two_numbers_give_both(form):
    pairs = np.random.default_rng(0).integers(60, 3000, (40, 2))
    column = fit([form.format(*pair) for pair in pairs])
    assert_array_equal(np.trunc(abs(column.fields)), pairs)
    assert "2 numbers" in column.note


def test_a_range_gives_both_its_ends():
    assert fit([f"{i},000 - {i + 5},000" for i in range(20, 60)]).fields[0].tolist() == [2e4, 25e3]


def test_digits_among_lettered_codes_are_codes():
    assert fit([*map(str, range(390, 460)), "V57", "V58", "E909"] * 2).kind == "category"
