"""Many networks with one logistic hidden layer, trained as one batch.

A subset's networks are bitwise independent of the rest of the batch: every shape depends on that
subset alone, and is padded so that no value falls in the scalar tail of one of torch's vectorised
loops, which rounds differently.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch

import fsevo
from fsevo_plugins._models.mlp.settings import NetworkSettings

type Activation = Callable[[torch.Tensor], torch.Tensor]

_ALIGNMENT = 32  # float32 values; a multiple of the SIMD width
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-16


class Layers(NamedTuple):
    first: torch.Tensor  # (batch_size, n_networks * n_hidden, n_inputs); input 0 is the bias
    second: torch.Tensor  # (batch_size * n_networks, n_outputs, n_hidden)
    bias: torch.Tensor  # (batch_size * n_networks, n_outputs, 1)


@dataclass(frozen=True)
class InputBatch:
    """Subsets of the same columns, which are copied to the device once."""

    source: torch.Tensor  # (2 + n_columns, padded rows): ones for the bias, zeros, then the columns
    row_count: int
    subsets: Sequence[np.ndarray]  # all of the same padded width

    @classmethod
    def from_columns(cls, columns: np.ndarray, device: torch.device) -> Self:
        """Return a batch of one subset, with all of the (n_columns, n_rows) `columns`."""
        column_count, row_count = columns.shape
        source = np.zeros((2 + column_count, _round_up(row_count, _ALIGNMENT)), dtype=np.float32)
        source[0], source[2:, :row_count] = 1, columns
        return cls(torch.from_numpy(source).to(device), row_count, [np.arange(column_count)])

    def gather_inputs(self, batch_size: int) -> torch.Tensor:
        """Return (batch_size, padded width, padded rows) inputs, with zeros for unused columns."""
        indices = np.ones((batch_size, compute_padded_width(len(self.subsets[0]))), dtype=np.int64)
        indices[:, 0] = 0
        for index, subset in enumerate(self.subsets):
            indices[index, 1 : len(subset) + 1] = subset + 2
        flat_indices = torch.from_numpy(indices.ravel()).to(self.source.device)
        return self.source.index_select(0, flat_indices).unflatten(0, indices.shape)


@dataclass(frozen=True)
class TrainingTargets:
    values: np.ndarray  # (n_outputs, n_rows)
    weights: np.ndarray  # (n_rows,) with a sum of 1
    activation: Activation  # of the output layer; the loss gradient is activation - values


@contextmanager
def use_single_thread() -> Iterator[None]:
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise fsevo.InputError(
            f"torch cannot use device={name!r} on this machine. Use device=auto or device=cpu."
        ) from error


def compute_padded_width(column_count: int) -> int:
    """Return the input count with the bias, rounded up so that similar subsets share a batch."""
    return _round_up(column_count + 1, max(4, 2 ** (column_count.bit_length() - 3)))


def train_networks(
    settings: NetworkSettings,
    batch: InputBatch,
    targets: TrainingTargets,
    seeds: Sequence[Any],
    network_count: int,
    batch_size: int = 1,
) -> Layers:
    """Train `network_count` networks for each subset, by full-batch Adam."""
    inputs = batch.gather_inputs(batch_size)
    device = inputs.device
    values, weights = (
        torch.tensor(_pad_rows(each, inputs.shape[2]), dtype=torch.float32, device=device)
        for each in (targets.values, targets.weights[None])
    )
    shapes = [
        (batch_size, network_count * settings.hidden, inputs.shape[1]),
        (batch_size * network_count, len(values), settings.hidden),
        (batch_size * network_count, len(values), 1),
    ]
    parameters = _draw_parameters(shapes, batch.subsets, seeds, settings.init_range).to(device)
    gradient, moment_1, moment_2, scratch = (torch.zeros_like(parameters) for _ in range(4))
    layers, gradients = _view_as_layers(parameters, shapes), _view_as_layers(gradient, shapes)
    hidden = inputs.new_empty(len(layers.second), settings.hidden, inputs.shape[2])
    hidden_gradient = torch.empty_like(hidden)
    hidden_gradient_by_subset = hidden_gradient.view(*shapes[0][:2], -1)
    # With one output the product is an outer one, for which broadcasting is three times as fast.
    backpropagate = torch.mul if len(values) == 1 else torch.bmm
    inputs_t, hidden_t, second_t = inputs.mT.contiguous(), hidden.mT, layers.second.mT
    for step in range(1, settings.epochs + 1):
        error = targets.activation(_run_forward(layers, inputs, hidden)).sub_(values).mul_(weights)
        torch.bmm(error, hidden_t, out=gradients.second)
        torch.sum(error, 2, keepdim=True, out=gradients.bias)
        backpropagate(second_t, error, out=hidden_gradient)
        hidden_gradient.mul_(hidden.addcmul_(hidden, hidden, value=-1))
        _multiply_batches(hidden_gradient_by_subset, inputs_t, gradients.first)
        if settings.decay:
            gradient.add_(parameters, alpha=settings.decay)
        # Adam is inlined, since torch.optim takes over a second to import.
        moment_1.lerp_(gradient, 1 - _BETA_1)
        moment_2.mul_(_BETA_2).addcmul_(gradient, gradient, value=1 - _BETA_2)
        rate = settings.learning_rate * math.sqrt(1 - _BETA_2**step) / (1 - _BETA_1**step)
        inverse_root = torch.add(moment_2, _EPSILON, out=scratch).rsqrt_()
        parameters.addcmul_(moment_1, inverse_root, value=-rate)
    return layers


def predict_outputs(layers: Layers, batch: InputBatch, activation: Activation) -> np.ndarray:
    """Return the (n_subsets, n_networks, n_rows, n_outputs) outputs, after `activation`."""
    inputs = batch.gather_inputs(len(layers.first))
    hidden = inputs.new_empty(len(layers.second), layers.second.shape[2], inputs.shape[2])
    outputs = activation(_run_forward(layers, inputs, hidden)).mT.unflatten(0, (len(inputs), -1))
    return outputs[: len(batch.subsets), :, : batch.row_count].contiguous().cpu().numpy()


def _run_forward(layers: Layers, inputs: torch.Tensor, hidden: torch.Tensor) -> torch.Tensor:
    """Return the linear outputs, and store the hidden activations in `hidden`."""
    _multiply_batches(layers.first, inputs, hidden.view(inputs.shape[0], -1, inputs.shape[2]))
    return torch.baddbmm(layers.bias, layers.second, hidden.sigmoid_())


def _multiply_batches(left: torch.Tensor, right: torch.Tensor, out: torch.Tensor) -> None:
    if out.is_cpu:  # on small matrices, NumPy's BLAS is up to 1.6 times as fast as torch's
        np.matmul(left.numpy(), right.numpy(), out=out.numpy())
    else:
        torch.bmm(left, right, out=out)


def _draw_parameters(
    shapes: list[tuple[int, int, int]],
    subsets: Sequence[np.ndarray],
    seeds: Sequence[Any],
    init_range: float,
) -> torch.Tensor:
    """Return all initial weights as one flat tensor. Each subset has its own seed."""
    flat = torch.zeros(_round_up(sum(map(math.prod, shapes)), _ALIGNMENT), dtype=torch.float32)
    first, *others = (layer.numpy() for layer in _view_as_layers(flat, shapes))
    others = [layer.reshape(len(first), -1) for layer in others]
    for index, (subset, seed) in enumerate(zip(subsets, seeds, strict=True)):
        rng = np.random.default_rng(seed)
        for view in (first[index, :, : len(subset) + 1], *(layer[index] for layer in others)):
            view[:] = rng.uniform(-init_range, init_range, view.shape)
    return flat


def _view_as_layers(flat: torch.Tensor, shapes: list[tuple[int, int, int]]) -> Layers:
    sizes = [math.prod(shape) for shape in shapes]
    chunks = flat[: sum(sizes)].split(sizes)
    return Layers(*(chunk.view(shape) for chunk, shape in zip(chunks, shapes, strict=True)))


def _pad_rows(values: np.ndarray, row_count: int) -> np.ndarray:
    return np.pad(values, ((0, 0), (0, row_count - values.shape[1])))


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
