"""Imports point one way, as doc/contributing.rst describes."""

import ast
import sys
from pathlib import Path

import pytest

import skbayesdisc

PACKAGE = Path(skbayesdisc.__file__).parent
LAYERS = [
    {"_records", "_runtime"},
    {"_tables"},
    {"_model"},
    {"_novelty"},
    {"_trend"},
    {"_posterior"},
    {"_predictive", "_inference"},
    {"_estimators"},
    {"_io"},
    {"optim", "inspection", "metrics"},
    {"plotting"},
    {"__init__"},
]
NUMERICS = {"numpy", "scipy", "threadpoolctl", "torch", "tqdm"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("file", sorted(str(p.relative_to(PACKAGE)) for p in PACKAGE.rglob("*.py")))
def test_a_module_imports_only_from_below(file):
    own = Path(file).parts[0].removesuffix(".py")
    [height] = [i for i, layer in enumerate(LAYERS) if own in layer]
    libraries = NUMERICS | sys.stdlib_module_names
    if own == "_tables":
        libraries = libraries - {"torch"} | {"dateutil", "narwhals", "sklearn"}
    if height >= LAYERS.index({"_estimators"}):
        libraries |= {"joblib", "narwhals", "sklearn"}
    if own == "_io":
        libraries |= {"onnx"}
    if own == "plotting":
        libraries |= {"matplotlib"}
    for top, *rest in imports(PACKAGE / file):
        if top == "skbayesdisc":
            assert rest[0] in {own}.union(*LAYERS[:height])
        else:
            assert top in libraries
            assert not any(part.startswith("_") for part in rest)
