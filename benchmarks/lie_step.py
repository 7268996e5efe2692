"""Time a step of each group against one of torch's Adam: 784-512-256-10, batch 200, one thread.

python -m benchmarks.lie_step
"""

import time
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from skbayesdisc._inference.lie import GROUPS
from skbayesdisc._inference.lie.distributions import base_distribution
from skbayesdisc._inference.lie.group import Family, Prior, units
from skbayesdisc._inference.lie.training import Objective, Plan, train
from skbayesdisc._model.categorical import Categorical
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network

NETWORK = Network((784, 512, 256, 10), "relu")
BATCH_SIZE = 200
N_STEPS = 50
N_REPEATS = 5


def _adam(inputs: torch.Tensor, labels: torch.Tensor, *, fused: bool) -> Callable[[], None]:
    layers = [nn.Linear(fan_in, fan_out) for fan_out, fan_in in NETWORK.shapes]
    model = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = torch.optim.Adam(model.parameters(), fused=fused)

    def epoch() -> None:
        for rows in torch.randperm(len(labels)).split(BATCH_SIZE):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(inputs[rows]), labels[rows]).backward()
            optimiser.step()

    return epoch


def _lie(name: str, inputs: torch.Tensor, labels: torch.Tensor) -> Callable[[], object]:
    kind, unit, generator = (
        GROUPS[name],
        units(NETWORK.tensor_shapes, inputs),
        torch.Generator().manual_seed(0),
    )
    family = Family(
        NETWORK.tensor_shapes, unit, base_distribution(kind.bases[0], 0.3), 0.3, "paired"
    )
    element = kind.start(unit * torch.randn(1, len(unit)), family, generator)
    group = kind(element, family, Prior(torch.zeros(()), unit**-2))
    model = Model(NETWORK, Categorical(np.ones(NETWORK.sizes[-1])))
    data = model.dataset(inputs.numpy(), labels.numpy(), np.ones(len(labels)))
    plan = Plan(1, BATCH_SIZE, n_samples=1, learning_rate=0.01, momentum=0.9, tol=0)
    objective = Objective(model, data, temperatures=torch.tensor([0.02]))
    return torch.inference_mode()(lambda: list(train(group, objective, plan, generator)))


def main() -> None:
    """Print the median processor time of a step, over epochs that the contenders take in turn."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    inputs = torch.randn(N_STEPS * BATCH_SIZE, NETWORK.sizes[0])
    labels = torch.randint(NETWORK.sizes[-1], [len(inputs)])
    epochs = {
        "Adam": _adam(inputs, labels, fused=False),
        "Adam, fused": _adam(inputs, labels, fused=True),
    } | {name: _lie(name, inputs, labels) for name in GROUPS}
    times = {name: [] for name in epochs}
    for _ in range(N_REPEATS):
        for name, epoch in epochs.items():
            start = time.process_time()
            epoch()
            times[name].append(1000 * (time.process_time() - start) / N_STEPS)
    print(f"{'':16}{'ms a step':>10}{'over Adam':>11}")
    for name, values in times.items():
        median = np.median(values)
        print(f"{name:16}{median:10.2f}{median / np.median(times['Adam']):11.2f}")


if __name__ == "__main__":
    main()
