"""
A convolutional network that knows what it has not seen
=======================================================

`~skbayesdisc.optim.LieGroupBayes` learns a distribution over any torch module's weights. Here a
network learns the digits 0 to 7, and is then shown 8 and 9 as well.
"""

import matplotlib.pyplot as plt
import torch
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from torch import nn

from skbayesdisc.optim import LieGroupBayes

torch.manual_seed(0)
digits = load_digits()
images, labels = torch.tensor(digits.images).float()[:, None] / 16, torch.tensor(digits.target)
order = torch.randperm(len(labels))
train, test = order[:1000][labels[order[:1000]] < 8], order[1000:]

model = nn.Sequential(
    *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU()),
    *(nn.Conv2d(16, 16, 3, stride=2), nn.ReLU()),
    *(nn.Flatten(), nn.Linear(16 * 3 * 3, 8)),
)
batches = train[torch.randint(len(train), (600, 50))]
optimizer = LieGroupBayes(model.parameters(), n_rows=len(train), n_steps=len(batches))
for rows in batches:
    with optimizer.sampled_params(train=True):
        nn.functional.cross_entropy(model(images[rows]), labels[rows]).backward()
    optimizer.step()

# %%
# The epistemic uncertainty is how far the draws disagree: the entropy of their mean, less the mean
# of their entropies.
draws = []
for _ in range(32):
    with optimizer.sampled_params(), torch.no_grad():
        draws.append(model(images[test]).softmax(1))
proba = torch.stack(draws)
epistemic = torch.special.entr(proba.mean(0)).sum(1) - torch.special.entr(proba).sum(2).mean(0)

unseen = labels[test] >= 8
right = proba.mean(0).argmax(1) == labels[test]
print(f"Accuracy on 0 to 7: {right[~unseen].float().mean():.1%}")
print(f"AUROC for telling 8 and 9 from the rest: {roc_auc_score(unseen, epistemic):.2f}")

# %%
figure, (left, gallery) = plt.subplots(1, 2, figsize=(9, 3.2), layout="constrained")
bins = torch.logspace(-6, 0, 25).numpy()
for rows, name in [(~unseen, "0 to 7"), (unseen, "8 and 9, never seen")]:
    left.hist(epistemic[rows].clamp(min=1e-6).numpy(), bins, alpha=0.6, label=name)
left.set(xscale="log", xlabel="Epistemic uncertainty, nats", ylabel="Test images")
left.legend()

ranked = images[test][epistemic.argsort(), 0]
strips = [torch.cat(list(part), dim=1) for part in (ranked[:8], ranked[-8:])]
gallery.imshow(torch.cat(strips).numpy(), cmap="gray_r")
gallery.set(xticks=[], yticks=[3.5, 11.5], yticklabels=["Most certain", "Least certain"])
plt.show()
