"""The optimiser, untuned, against AdamW and IVON on a small convolutional network.

python -m benchmarks.lie_optimizer [--data mnist.npz] [--validate] [--rows 3000] [--epochs 15]

IVON needs ``pip install ivon-opt``.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import CosineAnnealingLR

from benchmarks.lie_images import Images, image_parser, read_images
from benchmarks.lie_modules import HEADER, line, predict, scores, train
from skbayesdisc._inference.lie import GROUPS
from skbayesdisc.optim import LieGroupBayes

BATCH_SIZE = 50
N_SCORED = 5000


def _adamw(params, n_rows: int, n_steps: int, **settings: float) -> Optimizer:
    return torch.optim.AdamW(params, **settings)


def _ivon(params, n_rows: int, n_steps: int, lr: float) -> Optimizer:
    import ivon  # From ivon-opt, which is under the GPL and so no requirement of ours.

    return ivon.IVON(params, lr=lr, ess=n_rows)


OPTIMIZERS: dict[str, Callable[..., Optimizer]] = {
    **{group: partial(LieGroupBayes, group=group) for group in GROUPS},
    **{f"AdamW {lr}": partial(_adamw, lr=lr) for lr in (0.001, 0.003, 0.01)},
    **{f"IVON {lr}": partial(_ivon, lr=lr) for lr in (0.1, 0.3, 1.0)},
}


def convolutional(channels: int, side: int) -> nn.Module:
    """Build LeNet's layout, for images as rows."""
    return nn.Sequential(
        nn.Unflatten(1, (channels, side, side)),
        *(nn.Conv2d(channels, 8, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(8, 16, 5), nn.MaxPool2d(2), nn.ReLU()),
        nn.Flatten(),
        *(nn.Linear(16 * (side // 4 - 3) ** 2, 64), nn.ReLU()),
        nn.Linear(64, 10),
    )


def run(images: Images, name: str, n_rows: int, n_epochs: int, seed: int) -> list[float]:
    """Train on a random subset, and give the scores and the seconds that training took."""
    torch.manual_seed(seed)
    rows = torch.randperm(len(images.y_train))[:n_rows].numpy()
    X, y = torch.as_tensor(images.X_train[rows]), torch.as_tensor(images.y_train[rows]).long()
    model = convolutional(*{784: (1, 28), 3072: (3, 32)}[X.shape[1]])
    model.to(memory_format=torch.channels_last)
    n_steps = n_epochs * -(-n_rows // BATCH_SIZE)
    optimizer = OPTIMIZERS[name](model.parameters(), n_rows=n_rows, n_steps=n_steps)
    scheduler = None if name in GROUPS else CosineAnnealingLR(optimizer, n_steps)
    start = time.process_time()
    train(model, optimizer, X.__getitem__, y, n_epochs, BATCH_SIZE, scheduler)
    seconds = time.process_time() - start
    proba = predict(model, optimizer, torch.as_tensor(images.X_test[:N_SCORED]))
    return [*scores(images.y_test[:N_SCORED], proba), seconds]


def main() -> None:
    """Print each optimiser's means over the seeds; the peers run at three rates."""
    parser = image_parser(__doc__)
    parser.add_argument("--optimizers", nargs="+", choices=OPTIMIZERS, default=list(OPTIMIZERS))
    parser.add_argument("--rows", type=int, default=3000)
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    images = read_images(options)
    print(HEADER)
    for name in options.optimizers:
        runs = [run(images, name, options.rows, options.epochs, s) for s in range(options.seeds)]
        print(line(name, np.mean(runs, axis=0)), flush=True)


if __name__ == "__main__":
    main()
