"""The Lie-group Bayesian learning rule as an optimiser for any torch module."""

from __future__ import annotations

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import torch
from torch import Tensor

from skbayesdisc._inference.lie import GROUPS, automatic
from skbayesdisc._inference.lie.descent import schedule
from skbayesdisc._inference.lie.group import fan_ins
from skbayesdisc._inference.lie.multiplicative import SIGNS
from skbayesdisc._inference.lie.tensors import TensorRule, derive_seed, working_dtype

__all__ = ["LieGroupBayes"]

_SCALES = automatic.Scales._fields


class LieGroupBayes(torch.optim.Optimizer):
    """Learn a distribution over a module's weights by the Lie-group Bayesian learning rule.

    Compute each gradient inside ``sampled_params(train=True)``, then call `step`. To predict,
    average the probabilities from several ``sampled_params()`` blocks. Outside a block the module
    holds the distribution's centre. The prior takes the place of weight decay, and the rate
    follows a cosine schedule of its own.

    Scales are in units of ``1 / sqrt(fan_in)``, or of a tensor's first root mean square if that is
    larger, as for an embedding or a normalisation's gain. A parameter group may set any parameter
    but ``params``; once training has begun, only ``lr`` may be changed. From then on the weights
    belong to the optimiser, so load them into the module before, or load its state as well.

    Parameters
    ----------
    params : iterable of Tensor or of dict
        The tensors to learn, or parameter groups. Tensors that are frozen from the start get no
        noise, and a step leaves alone those that have no gradient.
    n_rows : int
        The number of training examples, which weighs the loss against the prior.
    n_steps : int
        The calls of `step` over which the rate falls to zero.
    group : {"affine", "additive", "multiplicative", "stiefel", "natural"}, default="affine"
        What is learned for each weight, as in `~skbayesdisc.LieGroupBayesClassifier`. "stiefel"
        makes every matrix or kernel orthogonal but the last.
    base_distribution : str, default="auto"
        The noise that the group moves, as in `~skbayesdisc.LieGroupBayesClassifier`.
    lr : float or "auto", default="auto"
        The schedule's peak: about the most that a step moves a coordinate, relative to its unit or
        width. "auto" is lower for longer runs.
    noise_scale : float or "auto", default="auto"
        The base distribution's width; for "affine" and "natural", its starting value.
    temperature : float or "auto", default="auto"
        The weight of the entropy. 1 is variational Bayes; "auto" is colder, the more so for more
        weights. "additive" and "stiefel" ignore it.
    prior_scale : float or "auto", default="auto"
        The standard deviation of the Gaussian prior, which is centred on 0.
    signs : {"paired", "weight", "node"}, default="paired"
        How the magnitudes of "multiplicative" get their signs.
    momentum : float, default=0.9
        The decay of the average of directions.
    seed : int, default=0
        The source of the training draws, which `state_dict` resumes exactly. Draws for prediction
        come from torch's global generator.

    Examples
    --------
    >>> import torch
    >>> from skbayesdisc.optim import LieGroupBayes
    >>> X = torch.linspace(-1, 1, 100)[:, None]
    >>> y = (X[:, 0] > 0).long()
    >>> model = torch.nn.Linear(1, 2)
    >>> optimizer = LieGroupBayes(model.parameters(), n_rows=100, n_steps=200)
    >>> for _ in range(200):
    ...     with optimizer.sampled_params(train=True):
    ...         torch.nn.functional.cross_entropy(model(X), y).backward()
    ...     optimizer.step()
    >>> draws = []
    >>> for _ in range(32):
    ...     with optimizer.sampled_params(), torch.no_grad():
    ...         draws.append(model(torch.tensor([0.8])).softmax(-1))
    >>> int(torch.stack(draws).mean(0).argmax())
    1
    """

    def __init__(
        self,
        params: Iterable[Tensor] | Iterable[dict[str, Any]],
        *,
        n_rows: int,
        n_steps: int,
        group: str = "affine",
        base_distribution: str = "auto",
        lr: float | str = "auto",
        noise_scale: float | str = "auto",
        temperature: float | str = "auto",
        prior_scale: float | str = "auto",
        signs: str = "paired",
        momentum: float = 0.9,
        seed: int = 0,
    ) -> None:
        defaults = {
            "n_rows": n_rows,
            "n_steps": n_steps,
            "group": group,
            "base_distribution": base_distribution,
            "lr": lr,
            "noise_scale": noise_scale,
            "temperature": temperature,
            "prior_scale": prior_scale,
            "signs": signs,
            "momentum": momentum,
            "seed": seed,
        }
        super().__init__(params, defaults)
        self._rules: dict[Tensor, TensorRule] = {}  # By their first tensors, as the states are.
        self._sampling = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Take a copied or loaded state, from which the tensors' rules are built anew."""
        super().__setstate__(state)
        self._rules, self._sampling = {}, False

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Add tensors, which join the schedule where it stands.

        Parameters
        ----------
        param_group : dict
            The tensors under "params", and any settings of their own.
        """
        settings = _checked({name: param_group.get(name, v) for name, v in self.defaults.items()})
        if settings["lr"] == "auto":
            settings["lr"] = automatic.learning_rate(
                settings["group"], settings["n_steps"], automatic.FOR_MODULES
            )
        settings["step"] = self.param_groups[0]["step"] if self.param_groups else 0
        super().add_param_group(param_group | settings)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Resume from what `state_dict` gave.

        Parameters
        ----------
        state_dict : dict
            The state of an optimiser over tensors of the same shapes.
        """
        self._refuse_inside_block("load_state_dict")
        keys = [key for settings in state_dict["param_groups"] for key in settings["params"]]
        tensors, saved = self._tensors(), state_dict["state"]
        pairs = zip(tensors, keys, strict=False)  # torch reports unequal numbers.
        states = {tensor: saved[key] for tensor, key in pairs if saved.get(key)}
        for state in states.values():
            shapes = [tuple(tensors[i].shape) for i in state["positions"] if i < len(tensors)]
            if shapes != state["shapes"]:
                raise ValueError(
                    f"The state is for tensors of shapes {state['shapes']}, where this optimiser "
                    f"has {shapes}."
                )
        super().load_state_dict(state_dict)
        # torch would share the caller's memory, and round the state of half-precision tensors.
        for tensor, state in states.items():
            place = tensor.device, working_dtype(tensor.dtype)
            self.state[tensor] = {
                name: value.to(*place, copy=True) if torch.is_tensor(value) else value
                for name, value in state.items()
            }

    @contextmanager
    def sampled_params(self, train: bool = False) -> Iterator[None]:
        """Put one draw of the weights into the module, for the length of a ``with`` block.

        Parameters
        ----------
        train : bool, default=False
            Whether the block calls ``backward`` on a batch's *mean* loss, for the next `step`. It
            starts with no gradients, so `zero_grad` is not needed. A step averages all such blocks
            since the last one.

        Yields
        ------
        None
            Nothing. On leaving, even by an error, the module gets its weights back.
        """
        self._refuse_inside_block("sampled_params")
        self._build_rules()
        rules = list(self._rules.values())
        with self._own_arithmetic():
            centres = [rule.read() for rule in rules]
        self._sampling, finished = True, False
        try:
            with self._own_arithmetic():
                for rule in rules:
                    rule.write(rule.draw() if train else rule.sample())
            yield
            finished = True
        finally:
            self._sampling = False
            with torch.no_grad():
                for rule, centre in zip(rules, centres, strict=True):
                    rule.write(centre)
                    if train and not (finished and rule.has_gradient):
                        rule.drop_draw()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Move the distribution by the gradients at the draws since the last step.

        Parameters
        ----------
        closure : callable, default=None
            Computes the loss and calls ``backward``. It is run at a draw of the weights.

        Returns
        -------
        object
            What ``closure`` returned, or None.
        """
        self._refuse_inside_block("step")
        loss = None
        if closure is not None:
            with self.sampled_params(train=True), torch.enable_grad():
                loss = closure()
        with self._own_arithmetic():
            for rule in self._rules.values():
                rule.observe()
            if not any(rule.has_direction for rule in self._rules.values()):
                raise RuntimeError(
                    "step() has no gradient at sampled weights. Compute the loss and call "
                    "backward() inside `with optimizer.sampled_params(train=True):`, and do not "
                    "call zero_grad() between that block and step()."
                )
            for settings in self.param_groups:
                self._step_group(settings)
        return loss

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Clear the gradients and, outside a block, drop the draws since the last step.

        Parameters
        ----------
        set_to_none : bool, default=True
            Whether to remove the gradients, or else fill them with zeros.
        """
        super().zero_grad(set_to_none)
        if not self._sampling:
            for rule in self._rules.values():
                rule.forget()

    def _step_group(self, settings: dict[str, Any]) -> None:
        if settings["step"] == settings["n_steps"]:
            warnings.warn(
                f"The schedule ended after n_steps={settings['n_steps']}, so further steps change "
                "nothing. Set n_steps to the number of epochs times the batches in each.",
                stacklevel=4,
            )
        progress = min((settings["step"] + 0.5) / settings["n_steps"], 1)
        settings["step"] += 1
        for tensor in settings["params"]:
            if tensor in self._rules:
                self._rules[tensor].step(settings["lr"] * schedule(progress))

    def _tensors(self) -> list[Tensor]:
        return [tensor for settings in self.param_groups for tensor in settings["params"]]

    def _build_rules(self) -> None:
        """Give a rule to the tensors that are or were trained, as late as can be.

        So weights that are loaded, moved or unfrozen after the optimiser is made count as they are.
        """
        tensors = self._tensors()
        # Merely looking a tensor up in torch's `state` leaves an empty entry there.
        states = {first: state for first, state in self.state.items() if state}
        known = {i for state in states.values() for i in state["positions"]}
        new = [i for i, t in enumerate(tensors) if t.requires_grad and t.numel() and i not in known]
        if not new and len(self._rules) == len(states):
            return
        owners = [settings for settings in self.param_groups for _ in settings["params"]]
        n_parameters = sum(tensors[i].numel() for i in (*known, *new))
        alike = defaultdict(list)
        for i in new:
            if not tensors[i].is_floating_point():
                raise TypeError(f"LieGroupBayes learns real tensors, not {tensors[i].dtype}.")
            alike[id(owners[i]), tensors[i].device, tensors[i].dtype].append(i)
        # A prediction may come first, and tensors made in inference mode could never be trained.
        with torch.inference_mode(False), self._own_arithmetic():
            for positions in alike.values():
                first, settings = tensors[positions[0]], owners[positions[0]]
                _fill_scales(settings, n_parameters)
                states[first] = _first_state(tensors, positions, settings["seed"])
            self.state.update(states)
            for first, state in states.items():
                if first not in self._rules:
                    members = [tensors[i] for i in state["positions"]]
                    self._rules[first] = TensorRule(members, owners[state["positions"][0]], state)

    @contextmanager
    def _own_arithmetic(self) -> Iterator[None]:
        """Keep autograd, and a caller's mixed precision, from the rule's products."""
        device = next(t.device for settings in self.param_groups for t in settings["params"])
        with torch.no_grad(), torch.autocast(device.type, enabled=False):
            yield

    def _refuse_inside_block(self, name: str) -> None:
        if self._sampling:
            raise RuntimeError(
                f"{name}() was called inside `with optimizer.sampled_params():`, where the module "
                "holds a draw. Call it after the block."
            )


def _first_state(tensors: list[Tensor], positions: list[int], seed: int) -> dict[str, Any]:
    """Describe the tensors at some positions, which one rule is to learn."""
    shapes = tuple(tuple(tensor.shape) for tensor in tensors)
    usual = [fan_in**-0.5 for fan_in in fan_ins(shapes)]
    matrices = [i for i, shape in enumerate(shapes) if len(shape) > 1]
    return {
        "positions": positions,
        "shapes": [shapes[i] for i in positions],
        "units": [
            max(usual[i], float(tensors[i].float().square().mean().sqrt())) for i in positions
        ],
        "has_output": bool(matrices) and matrices[-1] in positions,
        "seed": derive_seed(seed, positions[0]),
    }


def _fill_scales(settings: dict[str, Any], n_parameters: int) -> None:
    """Replace each "auto" that is left, in place."""
    given = {name: settings[name] for name in _SCALES if settings[name] != "auto"}
    scales = automatic.scales(
        settings["group"], settings["base_distribution"], n_parameters, given, automatic.FOR_MODULES
    )
    settings.update(scales._asdict())


def _checked(settings: dict[str, Any]) -> dict[str, Any]:
    """Give a parameter group's settings as plain values, or name the first that is wrong."""

    def require(name: str, holds: bool, what: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {what}; got {settings[name]!r}.")

    plain = dict(settings)  # NumPy's numbers would keep torch.load from reading the state.
    for name, least in (("n_rows", 1), ("n_steps", 1), ("seed", 0)):
        value = settings[name]
        require(
            name, isinstance(value, Integral) and int(value) >= least, f"an integer from {least} up"
        )
        plain[name] = int(value)
    for name in ("lr", *_SCALES):
        if (value := settings[name]) != "auto":
            positive = isinstance(value, Real) and 0 < float(value) < math.inf
            require(name, positive or (name, value) == ("lr", 0), "'auto' or a positive number")
            plain[name] = float(value)
    momentum = settings["momentum"]
    require("momentum", isinstance(momentum, Real) and 0 <= float(momentum) < 1, "in [0, 1)")
    require("signs", settings["signs"] in SIGNS, f"one of {SIGNS}")
    require("group", settings["group"] in tuple(GROUPS), f"one of {tuple(GROUPS)}")
    base, bases = settings["base_distribution"], GROUPS[settings["group"]].bases
    require("base_distribution", base in ("auto", *bases), f"one of {bases} for this group")
    base = bases[0] if base == "auto" else base
    return plain | {"momentum": float(momentum), "base_distribution": base}
