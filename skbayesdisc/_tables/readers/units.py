"""Currencies, and the units that convert into each other."""

import unicodedata
from collections.abc import Collection

# Letters before a number make it a code ("QX 20417"), unless they are one of these.
CURRENCY_CODES = frozenset(
    """aed ars aud bdt bgn brl btc cad chf clp cny cop czk dkk egp eur gbp ghs hkd huf idr ils inr
    isk jpy kes krw kwd lkr mad mxn myr ngn nok npr nzd pen php pkr pln qar rmb ron rsd rub sar sek
    sgd thb try twd tzs uah ugx usd vnd xaf xof zar
    fr kr ksh kč lei rm rp rs s/ sfr tl zł""".split()  # noqa: SIM905
)
SAME_CURRENCY = {"usd": "$", "us$": "$", "usd$": "$", "eur": "€", "gbp": "£", "inr": "₹", "rs": "₹"}


def _family(sizes: dict[str, float]) -> dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split("|")}


# Names are in lower case and singular. A column's units are looked up together, in this order, so
# that "m" is a metre beside "cm", a minute beside "h" and a million beside "k".
MAGNITUDES = _family(
    {"": 1, "k|thousand": 1e3, "lakh|lac": 1e5, "m|mn|mio|million": 1e6, "cr|crore": 1e7}
    | {"b|bn|billion": 1e9}
)
SECONDS = _family(
    {"ms": 1e-3, "s|sec|second": 1, "m|min|minute": 60, "h|hr|hour": 3600, "d|day": 86400}
    | {"w|wk|week": 604800, "mo|month": 2629746, "y|yr|year": 31556952}
)
FAMILIES = (
    _family(
        {"mm": 1e-3, "cm": 1e-2, "m|meter|metre": 1, "km|kilometer|kilometre": 1e3}
        | {'in|inch|"': 0.0254, "ft|foot|feet|'": 0.3048, "yd|yard": 0.9144, "mi|mile": 1609.344}
    ),
    _family({"m2|sqm": 1, "ha|hectare": 1e4, "ft2|sqft": 0.09290304, "acre": 4046.8564224}),
    _family({"km/h|kmh|kph": 1, "m/s": 3.6, "mph": 1.609344}),
    _family(
        {"mcg|ug|\u03bcg": 1e-6, "mg": 1e-3, "g|gm|gram": 1, "kg|kilo|kilogram": 1e3}
        | {"t|tonne": 1e6, "oz|ounce": 28.349523125, "lb|pound": 453.59237, "st": 6350.29318}
    ),
    _family({"ml|cc": 1e-3, "cl": 1e-2, "dl": 0.1, "l|liter|litre": 1}),
    _family({"b|byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}),
    _family({"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}),
    SECONDS,
    _family({"w": 1, "kw": 1e3, "mw": 1e6, "hp|bhp": 745.7}),
    _family({"%|pct|percent": 1}),
    _family({"n|e|°n|°e": 1, "s|w|°s|°w": -1}),  # Latitudes and longitudes.
    _family({"cr": 1, "dr": -1}),  # Credits and debits.
    MAGNITUDES,
)


def is_currency(text: str) -> bool:
    """Recognise a currency's code, or its sign after at most three letters, in lower case."""
    is_sign = 0 < len(text) <= 4 and unicodedata.category(text[-1]) == "Sc"
    return is_sign or text in CURRENCY_CODES


def family_of(measures: Collection[str]) -> dict[str, float]:
    """Give the size of each unit in the first family that has all of these; empty if none has."""
    return next((family for family in FAMILIES if all(m in family for m in measures)), {})
