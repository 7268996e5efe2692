"""The migration from format 1, which mirrored the private attributes of release 0.1.0."""

from typing import Any

import numpy as np

from skbayesdisc._io.version_1 import discretized, lie, tables
from skbayesdisc._model.categorical import Categorical
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network
from skbayesdisc._posterior import Component, Posterior


def migrate(entry: dict[str, Any]) -> dict[str, Any]:
    """Turn an estimator's unpacked entry into that of format 2."""
    entry = dict(entry)
    if "template" in entry:
        entry["template"] = migrate(entry["template"])
    if "members" in entry:
        entry["members"] = list(map(migrate, entry["members"]))
        # The members were made by the defaults of that time, and further ones must be like them.
        first = entry["members"][0]
        parameters = first["parameters"] | {"random_state": None}
        entry.setdefault("template", {"class": first["class"], "parameters": parameters})
    if "fit" in entry:
        entry |= _migrate_fit(entry.pop("fit"))
    method = lie if entry["class"] == "LieGroupBayesClassifier" else discretized
    return method.migrate(entry) if "Ensemble" not in entry["class"] else entry


def _migrate_fit(fit: dict[str, Any]) -> dict[str, Any]:
    """Build the posterior. A last input for novelty leaves the network for a `Novelty`."""
    network = Network(tuple(fit["network"]["sizes"]), fit["network"]["activation"])
    draws, attributes, state = fit["draws"], dict(fit["attributes"]), dict(fit["state"])
    network.require(draws.shape[1:] == (network.n_parameters,), "draws that fit its network")
    n_inputs, n_units = network.sizes[:2]
    schema, encoder = tables.schema(fit), tables.encoder(fit, n_inputs)
    novelty = None
    if encoder.n_inputs < n_inputs:
        places = np.arange(1, n_units + 1) * n_inputs - 1
        novelty = tables.novelty(fit["encoder"], draws[:, places, None])
        network = Network((n_inputs - 1, *network.sizes[1:]), network.activation)
        draws = np.delete(draws, places, -1)
        attributes["code_"] = np.delete(attributes["code_"], places)
        state = {"mean": np.delete(state["mean"], places), "log_scales": state["log_scales"]}
    model = Model(network, Categorical(np.ones(network.sizes[-1])))  # The draws hold any weights.
    posterior = Posterior.of(Component(schema, encoder, model, draws, novelty))
    return {"attributes": attributes, "posterior": posterior, "checkpoint": state}
