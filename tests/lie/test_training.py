import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from skbayesdisc._inference.lie import GROUPS
from skbayesdisc._inference.lie.rehearsal import Rehearsal
from skbayesdisc._inference.lie.summary import Summary
from skbayesdisc._inference.lie.training import Batches, Objective, Plan, Stepper, train
from skbayesdisc._model.dataset import Dataset
from tests.lie.helpers import DEEP, make_group, seeded
from tests.models import classifier, labelled

PLAN = Plan(n_epochs=100, batch_size=8, n_samples=2, learning_rate=0.1, momentum=0.9, tol=0)
MODEL = classifier(DEEP.sizes, DEEP.activation)
CAPTURABLE = [name for name, kind in GROUPS.items() if kind.capturable]


def make_data(n_rows=21):
    generator = seeded()
    inputs = torch.randn(n_rows, 3, generator=generator, dtype=torch.float64)
    labels = (inputs[:, 0] + torch.randn(n_rows, generator=generator) > 0).long()
    return labelled(inputs, labels, 1 + torch.arange(n_rows).double() % 3, 2)


def objective(n_runs=1, data=None, earlier=None):
    data = make_data() if data is None else data
    return Objective(MODEL, data, data.weights.new_ones(n_runs).cumsum(0), earlier)


def prepared(name, rehearsing):
    group = make_group(name, network=DEEP, signs="paired", precision=1, n_members=2)
    summary, temperatures = Summary.of(make_data(), seeded()), torch.ones(2).double()
    earlier = Rehearsal(summary, MODEL, group, temperatures, seeded())
    stepper = Stepper(group, objective(2, earlier=earlier if rehearsing else None), PLAN, seeded())
    stepper.prepare(np.linspace(0.01, 0.1, 9).tolist())
    return group, stepper


@pytest.mark.parametrize("name", CAPTURABLE)
@pytest.mark.parametrize("rehearsing", [False, True])
def test_a_recorded_step_replays_as_the_eager_one(name, rehearsing):
    """Like a CUDA graph, a trace keeps the tensors' addresses and freezes the host's numbers."""
    eager_group, eager = prepared(name, rehearsing)
    group, stepper = prepared(name, rehearsing)

    graph = make_fx(lambda: stepper.step())()  # This takes the first step.
    for _ in range(8):
        graph()
    for _ in range(9):
        eager.step()

    torch.testing.assert_close(group.element, eager_group.element)


@pytest.mark.parametrize("name", GROUPS)
@pytest.mark.filterwarnings("ignore:.*Profiler clears events")
def test_a_step_neither_reads_a_value_nor_makes_a_tensor_elsewhere(name):
    """The meta device holds no values, and refuses arithmetic with the host's arrays."""
    host = make_group(name, network=DEEP, signs="paired")
    family = host.family._replace(unit=host.family.unit.to("meta"))
    prior = type(host.prior)(*(part.to("meta") for part in host.prior[:2]))
    data = Dataset._make(part.to("meta") for part in make_data())
    group = type(host)(host.element.to("meta"), family, prior)

    with torch.profiler.profile() as profile:
        Stepper(group, objective(data=data), PLAN, seeded()).step()

    called = {event.name for event in profile.events()}
    assert "aten::bmm" in called
    assert not called & {"aten::item", "aten::nonzero", "aten::lift_fresh"}


def test_every_epoch_meets_every_row_in_a_new_order():
    data = make_data()
    batches = Batches(objective(), PLAN._replace(batch_size=5), seeded())
    batches.shuffle()
    steps = torch.arange(batches.per_epoch * batches.epochs_per_round)[:, None]
    firsts = torch.stack([batches.at(step).inputs[:, 0] for step in steps])
    orders = {tuple(epoch) for epoch in firsts.view(batches.epochs_per_round, -1).tolist()}
    assert len(orders) == batches.epochs_per_round
    assert all(set(order) == set(data.inputs[:, 0].tolist()) for order in orders)


def test_an_epochs_batches_stand_for_all_the_rows_at_each_runs_temperature():
    batches = Batches(objective(n_runs=2), PLAN._replace(n_samples=1), seeded())
    batches.shuffle()
    weights = [batches.at(step).weights.sum((1, 2)) for step in torch.arange(3)[:, None]]
    assert torch.stack(weights).mean(0).tolist() == pytest.approx([42, 21])


def test_tol_shortens_a_stalled_run_but_lets_it_cool():
    group = make_group("additive", network=DEEP, width=1e-6, precision=3)
    plan = PLAN._replace(n_epochs=100_000, batch_size=100, tol=1e-3)
    curve = torch.cat(list(train(group, objective(), plan, seeded())))
    assert len(curve) < 5000
    assert abs(curve[-1] - curve[-2]) < 1e-6
