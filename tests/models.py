"""Models and rows as the inference methods take them, in any dtype."""

import numpy as np
from torch.nn import functional

from skbayesdisc._model.categorical import Categorical
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network
from skbayesdisc._model.prior import Scales
from skbayesdisc._tables.layout import InputLayout


def classifier(sizes, activation):
    return Model(Network(sizes, activation), Categorical(np.ones(sizes[-1])))


def labelled(inputs, labels, weights, n_classes):
    return Dataset(inputs, functional.one_hot(labels, n_classes).T.to(inputs), weights[None])


def direct_scales(model, gain, like):
    return Scales.build(model, InputLayout.direct(model.network.sizes[0]), gain, like)
