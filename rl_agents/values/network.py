"""Q(s, ·) as a small ReLU network in torch, trained by Adam on one squared error at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import Space, spaces
from torch.optim.adam import adam

from rl_agents.component import Array, Sizes, checked
from rl_agents.features.base import finite_vectors
from rl_agents.tasks.spaces import has_text, leaves
from rl_agents.values.base import ValueFunction, refuse_divergence

Device = torch.device | str

# The defaults of torch.optim.Adam, whose own `step` would take longer than the arithmetic.
_adam = partial(adam, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.0, amsgrad=False, maximize=False)
_STEPS_BETWEEN_FLUSHES = 64


class Network(ValueFunction):
    """At this size torch's time goes on calls, not arithmetic, so this class makes few of them.

    All weights are views of one vector, which Adam updates in one fused call. A state's forward pass
    serves the choice, the error and the gradient, and the gradient of one output is a few outer products.
    """

    compilable: ClassVar[bool] = False

    def __init__(
        self, space: Space, n_actions: int, hidden: Sequence[int], rng: np.random.Generator, device: Device
    ) -> None:
        if has_text(space) or not all(leaf.shape is not None for leaf in leaves(space)):
            raise ValueError(
                f"A network needs a fixed number of numbers, and {space} is not that. Use a table, or keep "
                "just the parts that are with gymnasium.wrappers.FilterObservation(env, [...])."
            )
        self.space, self.device, self.n_inputs = space, device, spaces.flatdim(space)
        self.shapes = [(outputs, inputs) for inputs, outputs in pairwise([self.n_inputs, *hidden, n_actions])]
        # As torch.nn.Linear starts, but from the agent's generator and not torch's global one.
        start = [
            rng.uniform(-1, 1, outputs * (inputs + 1)) / np.sqrt(inputs) for outputs, inputs in self.shapes
        ]
        self.parameters = torch.tensor(np.concatenate(start), dtype=torch.float32, device=device)
        self.gradient, self.mean, self.mean_square = (torch.zeros_like(self.parameters) for _ in range(3))
        self.updates = torch.zeros((), device=device)
        self.layers, self.layer_gradients = self._layers(self.parameters), self._layers(self.gradient)
        self._observations: dict[int, Any] = {}
        self._passes: dict[int, tuple[list[torch.Tensor], list[float]]] = {}
        self._until_flush = _STEPS_BETWEEN_FLUSHES

    def get(self, state: int, action: int) -> float:
        return (self._passes.get(state) or self._forward(state))[1][action]

    def update(self, state: int, action: int, step_size: float, error: float) -> None:
        refuse_divergence(1e20 * error)  # single precision overflows sooner
        inputs, _ = self._passes.get(state) or self._forward(state)
        slope = self.layer_gradients[-1][1].zero_()
        slope[action] = -2 * float(error)
        for depth in reversed(range(len(self.layers))):
            torch.outer(slope, inputs[depth], out=self.layer_gradients[depth][0])
            if depth:
                slope = torch.mv(self.layers[depth][0].T, slope, out=self.layer_gradients[depth - 1][1])
                slope.mul_(inputs[depth].sign())
        moments: tuple[Any, Any, Any] = [self.mean], [self.mean_square], []
        _adam([self.parameters], [self.gradient], *moments, [self.updates], fused=True, lr=float(step_size))
        self._passes.clear()
        self._until_flush -= 1
        if not self._until_flush:
            # The moments of a silent unit decay into denormal numbers, which processors are very slow with.
            self._until_flush = _STEPS_BETWEEN_FLUSHES
            for moment in (self.mean, self.mean_square):
                moment.masked_fill_(moment.abs() < 1e-30, 0)

    def of_rows(self, rows: Array) -> Array:
        values = np.array([self._forward(row)[1] for row in rows.tolist()])
        self._passes.clear()
        return values

    def describe(self, rows: Sequence[int], observations: Sequence[Any]) -> bool:
        for row, observation in zip(rows, observations, strict=True):
            self._observations[row] = deepcopy(observation)  # an env may write over its array
            self._passes.pop(row, None)
        return False

    def reads_observations(self) -> bool:
        return True

    def fit(self, sizes: Sizes) -> None:
        pass

    def snapshot(self, sizes: Sizes) -> dict[str, Array]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self._tensors().items()}

    def restore(self, arrays: Mapping[str, Array], sizes: Sizes) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.tensor(checked(arrays, name, tuple(tensor.shape))))
        self._passes.clear()

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {name: getattr(self, name) for name in ("parameters", "mean", "mean_square", "updates")}

    def _layers(self, vector: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        sizes = [size for outputs, inputs in self.shapes for size in (outputs * inputs, outputs)]
        pieces = iter(vector.split(sizes))
        return [(next(pieces).view(shape), next(pieces)) for shape in self.shapes]

    def _forward(self, state: int) -> tuple[list[torch.Tensor], list[float]]:
        """Each layer's input, and the outputs."""
        observation = self._observations[state]
        flat = observation if isinstance(self.space, spaces.Box) else spaces.flatten(self.space, observation)
        vector = finite_vectors([flat], self.n_inputs)[0].astype(np.float32)
        inputs = [torch.from_numpy(vector).to(self.device)]
        for weight, bias in self.layers[:-1]:
            inputs.append(torch.addmv(bias, weight, inputs[-1]).relu_())
        weight, bias = self.layers[-1]
        self._passes[state] = inputs, torch.addmv(bias, weight, inputs[-1]).tolist()
        return self._passes[state]
