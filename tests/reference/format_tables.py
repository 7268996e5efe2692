"""A table's inputs, from the records of a model file and doc/format/{columns,inputs}.rst alone.

Records are dicts, as the file's JSON has them, with their arrays loaded. Of the spellings of
numbers and dates, this reads a plain one of each sort; tests/tables covers the others.
"""

import datetime
import math
import re

import numpy as np

NAN = math.nan
PLAIN = {"record": "number", "decimal_mark": ".", "units": [], "factors": [], "levels": []}
MARKS = {"?", "n/a", "-"}
ANSWERS = dict.fromkeys([1, "yes", "y", "t"], "yes") | dict.fromkeys([0, "no", "n", "f"], "no")


def fields(schema, row):
    readers = {reader["column"]: reader for reader in schema["readers"]}
    cells = [None if cell is None or cell != cell or cell == "" else cell for cell in row]
    cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
    read = []
    for column, cell in enumerate(cells):
        reader = readers.get(column, PLAIN | {"gap_codes": []})
        read.append(READERS[reader["record"]](reader, cell))
    return np.array([own[0] for own in read] + [x for column in readers for x in read[column][1:]])


def inputs(encoder, fields):
    values = np.empty(0)
    for block in encoder["blocks"]:
        values = np.r_[values, BLOCKS[block["record"]](block, fields[block["fields"]], values)]
    return np.nan_to_num(values)


def _meaning(text):
    try:
        return float(text)
    except ValueError:
        return " ".join(text.casefold().removesuffix(".").split())


def _category(reader, cell):
    if cell is None:
        return [NAN]
    levels, spelling = reader["levels"], re.sub(r"(?<=\d)\.0*$", "", str(cell))
    meanings = [_meaning(level) for level in levels]
    if spelling in levels:
        return [levels.index(spelling)]
    if reader["exact"] and isinstance(_meaning(spelling), str):
        return [-1]
    if _meaning(spelling) in meanings:
        return [meanings.index(_meaning(spelling))]
    answers = [ANSWERS.get(meaning) for meaning in meanings]
    if set(answers) == {"yes", "no"} and _meaning(spelling) in ANSWERS and not reader["exact"]:
        return [answers.index(ANSWERS[_meaning(spelling)])]
    return [NAN if spelling in MARKS else -1]


def _number(reader, cell):
    gap = [NAN] * (1 + bool(reader["levels"]))
    match = re.fullmatch(r"(-?)(\D*)(\d[\d.,]*(?:e-?\d+)?)(\D*)", str(cell))
    if not match:
        return gap
    sign, currency, digits, measure = match.groups()
    unit = (currency + measure).replace(" ", "").lower()
    if isinstance(cell, str) and reader["decimal_mark"] == ",":
        digits = digits.translate(str.maketrans(".,", ",."))
    factors = dict(zip(reader["units"], reader["factors"], strict=True)) | {"": 1}
    number = float(sign + digits.replace(",", "")) * factors.get(unit, NAN)
    if math.isnan(number) or number in reader["gap_codes"]:
        return gap
    return [number, reader["levels"].index(unit) if unit in reader["levels"] else -1][: len(gap)]


def _measurements(reader, cell):
    numbers = [float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", str(cell))]
    return (numbers + [NAN] * reader["count"])[: reader["count"]]


def _date(reader, cell):
    if cell is None or cell in MARKS:
        return [NAN] * 33
    if match := re.fullmatch(r"(\d\d)/(\d\d)/(\d\d)", str(cell)):
        parts = dict(zip(reader["order"], map(int, match.groups()), strict=True))
        year = reader["first_year"] + (parts["y"] - reader["first_year"]) % 100
        time = datetime.datetime(year, parts["m"], parts["d"])
    else:
        time = datetime.datetime.fromisoformat(str(cell))
    t = (time - datetime.datetime(1970, 1, 1)).total_seconds()
    d, in_month = t // 86400, (time.day - 1) / 31
    cycles = [
        ((time.month - 1 + in_month) / 12, 6),
        (in_month, 1),
        (d % 7 / 7, 3),
        (t / 86400 - d, 6),
    ]
    return [np.clip(t, *reader["limits"]) if reader["limits"] else t] + [
        amplitude * wave(2 * math.pi * k * phase) / math.sqrt(k)
        for wave in (math.sin, math.cos)
        for (phase, n_harmonics), amplitude in zip(cycles, reader["amplitudes"], strict=True)
        for k in range(1, n_harmonics + 1)
    ]


def _text(reader, cell):
    words = {""}
    if cell is not None and cell not in MARKS:
        text = cell.casefold()
        words = {*re.findall(r"[!?$£€%]|[a-z0-9]+", text), *re.findall(r"\b[a-z]+(?=\d)", text)}
    rows = reader["loadings"][[i for i, word in enumerate(reader["words"]) if word in words]]
    topics = rows.sum(axis=0) / math.sqrt(max(len(rows), 1))
    return [2 * (word in words) for word in reader["keywords"]] + topics.tolist()


def _two_levels(block, x):
    return np.where(block["two_levels"] & (x != 0) & (x != 1), NAN, x)


def _scores(block, x, earlier):
    z = ((_two_levels(block, x) - block["centre"]) / block["spread"]).clip(-1e100, 1e100)
    return z / np.sqrt(1 + z**2 / 9) - block["means"]


def _levels(block, x, earlier):
    return np.where((x >= 0) & (x < block["n_known"]), (x == block["levels"]) - block["means"], NAN)


def _ramps(block, x, earlier):
    a, b = block["knots"]
    return ((earlier[block["sources"]] - a) / (b - a)).clip(0, 1) - block["means"]


def _components(block, x, earlier):
    return np.nan_to_num(earlier[: len(block["loadings"])]) @ block["loadings"]


def _normal_scores(block, x, earlier):
    lines = zip(earlier[block["sources"]], block["knots"], block["values"], strict=True)
    return np.array([np.interp(*line) for line in lines])


def _whitened(block, x, earlier):
    sources = earlier[block["sources"]]
    z = np.nan_to_num(sources) @ block["whitener"]
    return np.where(np.isnan(sources), NAN, z / np.sqrt(1 + z**2 / 9))


READERS = {
    "ignored": lambda reader, cell: [NAN],
    "category": _category,
    "number": _number,
    "measurements": _measurements,
    "date": _date,
    "text": _text,
}
BLOCKS = {
    "direct": lambda block, x, earlier: x,
    "centred": lambda block, x, earlier: x - block["means"],
    "scores": _scores,
    "levels": _levels,
    "gaps": lambda block, x, earlier: np.isnan(_two_levels(block, x)) - block["means"],
    "ramps": _ramps,
    "components": _components,
    "discriminants": lambda block, x, earlier: _components(block, x, earlier) - block["means"],
    "normal_scores": _normal_scores,
    "whitened": _whitened,
}
