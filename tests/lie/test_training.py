import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from skbayesdisc._inference.lie import GROUPS
from skbayesdisc._inference.lie.training import Plan, Stepper, draw, train
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.network import Network
from tests.lie.helpers import DEEP, make_group, seeded
from tests.models import classifier, labelled

PLAN = Plan(
    n_epochs=100, batch_size=8, n_samples=2, learning_rate=0.1, momentum=0.9, loss_factor=1, tol=0
)
MODEL = classifier(DEEP.sizes, DEEP.activation)
CAPTURABLE = [name for name, kind in GROUPS.items() if kind.capturable]


def make_data(n_rows=21):
    generator = seeded()
    inputs = torch.randn(n_rows, 3, generator=generator, dtype=torch.float64)
    labels = (inputs[:, 0] + torch.randn(n_rows, generator=generator) > 0).long()
    return labelled(inputs, labels, 1 + torch.arange(n_rows).double() % 3, 2)


def prepared(name, batch_size):
    group = make_group(name, network=DEEP, signs="paired", precision=1, n_members=2)
    stepper = Stepper(group, MODEL, make_data(), PLAN._replace(batch_size=batch_size), seeded())
    stepper.prepare(torch.linspace(0.01, 0.1, 9))
    return group, stepper


@pytest.mark.parametrize("name", CAPTURABLE)
@pytest.mark.parametrize("batch_size", [8, 100])
def test_a_recorded_step_replays_as_the_eager_one(name, batch_size):
    """Like a CUDA graph, a trace keeps the tensors' addresses and freezes the host's numbers."""
    eager_group, eager = prepared(name, batch_size)
    group, stepper = prepared(name, batch_size)

    graph = make_fx(lambda: stepper.step())()  # This takes the first step.
    for _ in range(8):
        graph()
    for _ in range(9):
        eager.step()

    torch.testing.assert_close(group.element, eager_group.element)


@pytest.mark.parametrize("name", GROUPS)
def test_a_step_neither_reads_a_value_nor_makes_a_tensor_elsewhere(name):
    """The meta device holds no values, and refuses arithmetic with the host's arrays."""
    host = make_group(name, network=DEEP, signs="paired")
    family = host.family._replace(unit=host.family.unit.to("meta"))
    prior = host.prior._make(part.to("meta") for part in host.prior)
    data = Dataset._make(part.to("meta") for part in make_data())
    group = type(host)(host.element.to("meta"), family, prior)

    with torch.profiler.profile(acc_events=True) as profile:
        Stepper(group, MODEL, data, PLAN, seeded()).step()

    called = {event.name for event in profile.events()}
    assert "aten::bmm" in called
    assert not called & {"aten::item", "aten::nonzero", "aten::lift_fresh"}


def test_each_member_meets_every_row_in_every_epoch_in_its_own_order():
    _, stepper = prepared("additive", batch_size=5)
    epochs = stepper._rows.unflatten(0, (-1, stepper.n_batches)).transpose(1, 2).flatten(2)
    orders = {tuple(order.tolist()) for order in epochs.flatten(0, 1)}
    assert len(orders) == 2 * stepper.epochs_per_round
    assert all(set(order) == set(range(21)) for order in orders)


def test_tol_shortens_a_stalled_run_but_lets_it_cool():
    group = make_group("additive", network=DEEP, width=1e-6, precision=3)
    plan = PLAN._replace(n_epochs=100_000, batch_size=100, tol=1e-3)
    curve = torch.cat(list(train(group, MODEL, make_data(), plan, seeded())))
    assert len(curve) < 5000
    assert abs(curve[-1] - curve[-2]) < 1e-6


@pytest.mark.parametrize("name", GROUPS)
def test_draws_differ_between_members_and_from_each_other(name):
    group = make_group(name, network=Network((3, 4, 2), "relu"), n_members=2)
    draws = draw(group, 5, seeded())
    assert draws.shape == (2, 5, 26)
    assert len(draws.flatten(0, 1).unique(dim=0)) == 10
