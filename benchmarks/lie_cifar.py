"""The slides' CIFAR-10 row: a multilayer perceptron, trained by the optimiser on crops and flips.

python -m benchmarks.lie_cifar [--data cifar10.npz] [--validate] [--seeds 1]

In the file, an image is a row of 3,072 bytes, a colour at a time.
"""

import time
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from benchmarks.lie_images import Images, image_parser, read_images
from benchmarks.lie_modules import HEADER, line, predict, scores, train
from skbayesdisc.optim import LieGroupBayes

N_COMPONENTS = 256
HIDDEN = (512, 512)
BATCH_SIZE = 250
SHIFT = 2  # The most pixels by which a crop is off centre.
SIDE = 32

# Chosen on the last 10,000 training images, as under --validate. The rest is at its default.
EPOCHS = 20
SETTINGS = {
    "additive": {"noise_scale": 0.5, "lr": 0.04},
    "multiplicative": {"noise_scale": 0.25, "lr": 0.04, "temperature": 0.0037},
}


def whitening(X: Tensor) -> Callable[[Tensor], Tensor]:
    """Give the fixed linear map to the leading principal components, at nearly equal variances."""
    mean = X.mean(0)
    _, singular, axes = torch.svd_lowrank(X[:10_000] - mean, N_COMPONENTS + 32)
    deviation = singular[:N_COMPONENTS] / 10_000**0.5
    kept = deviation**0.25  # Fully white inputs would give noise the weight of shape and colour.
    projection = axes[:, :N_COMPONENTS] * kept / deviation / kept.square().mean().sqrt()
    offset = -mean @ projection
    return lambda rows: torch.addmm(offset, rows, projection)


def crops(X: Tensor) -> Callable[[Tensor], Tensor]:
    """Give a function from row numbers to those images, each shifted and perhaps mirrored."""
    padded = nn.functional.pad(X.view(-1, 3, SIDE, SIDE), (SHIFT,) * 4, mode="reflect")
    windows = padded.unfold(2, SIDE, 1).unfold(3, SIDE, 1).numpy()  # NumPy gathers them faster.

    def take(rows: Tensor) -> Tensor:
        down, across = torch.randint(2 * SHIFT + 1, (2, len(rows))).numpy()
        batch = torch.from_numpy(windows[rows.numpy(), :, down, across])
        batch[::2] = batch[::2].flip(-1)  # The rows come in a random order.
        return batch.flatten(1)

    return take


def perceptron() -> nn.Module:
    """Build the network that follows the whitening."""
    hidden = [(nn.Linear(*pair), nn.ReLU()) for pair in pairwise((N_COMPONENTS, *HIDDEN))]
    return nn.Sequential(*(part for layer in hidden for part in layer), nn.Linear(HIDDEN[-1], 10))


def run(images: Images, group: str, seed: int) -> str:
    """Train one network, and give its line of the table."""
    torch.manual_seed(seed)
    X, y, X_test = (torch.as_tensor(part) for part in images[:3])
    start = time.process_time()
    whiten, take, model = whitening(X), crops(X), perceptron()
    n_steps = EPOCHS * -(-len(y) // BATCH_SIZE)
    optimizer = LieGroupBayes(
        model.parameters(), n_rows=len(y), n_steps=n_steps, group=group, **SETTINGS[group]
    )
    train(model, optimizer, lambda rows: whiten(take(rows)), y.long(), EPOCHS, BATCH_SIZE)
    seconds = time.process_time() - start
    proba = predict(model, optimizer, whiten(X_test))
    return line(group, [*scores(images.y_test, proba), seconds])


def main() -> None:
    """Print a line for each group and seed."""
    parser = image_parser(__doc__, openml="CIFAR_10")
    parser.add_argument("--groups", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(1)
    images = read_images(options)
    print(HEADER)
    for group in options.groups:
        for seed in range(options.seeds):
            print(run(images, group, seed), flush=True)


if __name__ == "__main__":
    main()
