"""Post-training quantisation of a converted tower's linear layers to int8.

In a text tower the weights alone are rounded, and in an image tower the layers' inputs too. There, as in SmoothQuant
(Xiao et al., 2023), each input channel has its own step, which is folded into the weights. The rest is ours. Ranges
measured on a few photographs are widened, since other footage wakes other channels, and a layer that would lose too
much stays in floating point. With NNCF's defaults, CLIP's embeddings keep a cosine of only 0.85.

Without VNNI, pairs of products are added in 16 bits, so weights have 7 bits lest those overflow. There each layer
becomes a 1 × 1 convolution, for which OpenVINO has a quicker kernel than for a product of matrices.
"""

from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageEnhance

from whenwhere.encoders.runtime import cpu_runtime, import_openvino

_PICTURES = 16
_HEADROOM = 1.5
_LEAST_RANGE = (50, 95)
"""No channel's range is under this percentile of its layer's: for dense inputs, and for the sparse ones after GELU."""
_SMOOTHING = (0.5, 0.65, 0.8, 1.0)
"""SmoothQuant's α, chosen for each layer by the rounding error that it is expected to give."""
_MOST_ERROR = 0.05
"""That error, as a share of a usual token's output."""
_SAMPLED_TOKENS = 16
"""So many of each picture's tokens tell the size of a usual output."""
_LEVELS = 255


class Statistics(NamedTuple):
    """Of one layer's input: [C] each, and an [N, C] sample of its tokens."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    sample: np.ndarray


def quantise(model: Any, has_vnni: bool) -> None:
    """Change an OpenVINO model, whose input is [B, H, W, 3] pixels, in place."""
    weight_levels, multiply = (127, _product) if has_vnni else (63, _convolution)
    for (source, layers), statistics in zip(_linear_layers(model).items(), _measure(model.clone()), strict=True):
        weights = [_weights(layer).astype(np.float32) for layer in layers]
        if grid := _grid(np.concatenate(weights), statistics, weight_levels):
            _replace(source, layers, weights, *grid, statistics.mean, weight_levels, multiply)


def quantise_weights(model: Any) -> None:
    """Change a model in place, so that its products with a constant matrix keep that in 8 bits, with a step a row.

    OpenVINO expands these as it multiplies. Weights in float16 it would first copy into float32.
    """
    ops = import_openvino().opset13
    for layer in _constant_products(model):
        weights = _weights(layer).astype(np.float32)
        step = np.abs(weights).max(axis=1, keepdims=True) / 127 + np.float32(1e-12)
        codes, zero = (
            ops.convert(ops.constant(own.astype(np.uint8)), "f32")
            for own in (np.round(weights / step) + 128, np.full(step.shape, 128))
        )
        layer.input(1).replace_source_output(ops.multiply(ops.subtract(codes, zero), step).output(0))


def _constant_products(model: Any) -> list[Any]:
    products = [node for node in model.get_ordered_ops() if node.get_type_name() == "MatMul"]
    return [node for node in products if _constant(node).get_type_name() == "Constant"]


def _linear_layers(model: Any) -> dict[Any, list[Any]]:
    """The encoder's products with a constant matrix, by their input. Queries, keys and values share one.

    They are those on the same [B, T] tokens as the first. A head drops, pools or transposes the tokens.
    """
    layers = _constant_products(model)
    tokens = [list(layer.input_value(0).shape)[:-1] for layer in layers]
    found: dict[Any, list[Any]] = {}
    for layer, own in zip(layers, tokens, strict=True):
        if own == tokens[0]:
            found.setdefault(layer.input_value(0), []).append(layer)
    return found


def _constant(layer: Any) -> Any:
    node = layer.input_value(1).get_node()
    return node.input_value(0).get_node() if node.get_type_name() == "Convert" else node


def _weights(layer: Any) -> np.ndarray:
    """[outputs, C]."""
    data = _constant(layer).data
    return np.asarray(data.reshape(data.shape[-2:]))


def _measure(model: Any) -> list[Statistics]:
    inputs, (batch, side, *_) = list(_linear_layers(model)), model.input().shape
    probe = cpu_runtime().compile_model(import_openvino().Model(inputs, model.get_parameters()), "CPU")
    random, pictures = np.random.default_rng(0), np.stack(list(_pictures(side)))
    batches = [
        [
            (x.min(axis=0), x.max(axis=0), x.mean(axis=0), x.var(axis=0), random.choice(x, _SAMPLED_TOKENS * batch))
            for output in probe(part).to_tuple()
            for x in [output.reshape(-1, output.shape[-1])]
        ]
        for part in np.split(pictures, _PICTURES // batch)
    ]
    return [
        Statistics(np.min(low, 0), np.max(high, 0), np.mean(mean, 0), np.mean(variance, 0), np.concatenate(sample))
        for layer in zip(*batches, strict=True)
        for low, high, mean, variance, sample in [zip(*layer, strict=True)]
    ]


def _pictures(side: int) -> Iterator[np.ndarray]:
    """Parts of the demo's photographs, first as they are and then duller and darker."""
    folder, random = files("whenwhere") / "datasets/demo_footage", np.random.default_rng(0)
    photographs = sorted(str(file) for file in folder.iterdir() if file.name.endswith(".jpg"))
    for number in range(_PICTURES):
        whole, share = Image.open(photographs[number % len(photographs)]).convert("RGB"), random.uniform(0.4, 1)
        corner = random.uniform(0, 1 - share, 2)
        picture = whole.resize((side, side), box=tuple(np.append(corner, corner + share) * np.tile(whole.size, 2)))
        if number >= len(photographs):
            picture = ImageEnhance.Color(picture).enhance(random.uniform(0, 1.2))
            picture = ImageEnhance.Brightness(picture).enhance(random.uniform(0.2, 1.2))
        yield np.asarray(picture)


def _grid(weights: np.ndarray, statistics: Statistics, weight_levels: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Each input channel's lowest value and step, or None if the layer is to stay as it is."""
    low, high, mean, variance, sample = statistics
    is_sparse = weights.shape[1] > weights.shape[0]
    ranges = _HEADROOM * np.maximum(high - low, np.percentile(high - low, _LEAST_RANGE[is_sparse]))
    sizes, energy = np.abs(weights), np.square(weights).sum(axis=0)

    def steps(alpha: float) -> np.ndarray:
        shape = ranges**alpha / (sizes.max(axis=0) + 1e-6) ** (1 - alpha)
        return np.asarray(shape * (ranges / shape).max() / _LEVELS, np.float32)

    def error(step: np.ndarray) -> float:
        """The expected squared error of an output, if each rounding is uniform noise of variance step² / 12."""
        weight_steps = (sizes * step).max(axis=1) / weight_levels
        return float(step**2 @ energy + np.square(weight_steps).sum() * (variance / step**2).sum()) / 12

    step = min(map(steps, _SMOOTHING), key=error)
    if error(step) > _MOST_ERROR**2 * np.median(np.square((sample - mean) @ weights.T).sum(axis=1)):
        return None
    lowest = np.maximum((low + high - _LEVELS * step) / 2, _HEADROOM * low.min())
    return np.round(lowest / step) * step, step  # Zero must be on the grid, as most values after GELU are zero.


def _replace(
    source: Any,
    layers: list[Any],
    weights: list[np.ndarray],
    lowest: np.ndarray,
    step: np.ndarray,
    mean: np.ndarray,
    weight_levels: int,
    multiply: Callable[..., Any],
) -> None:
    """The bias makes each layer's output exact at its mean input."""
    ops = import_openvino().opset13
    ends = [np.reshape(end, (1, 1, -1)).astype(np.float32) for end in (lowest, lowest + _LEVELS * step)]
    codes = ops.fake_quantize(source, *ends, np.float32(0), np.float32(_LEVELS), _LEVELS + 1)
    for layer, own in zip(layers, weights, strict=True):
        scale = np.abs(own * step).max(axis=1, keepdims=True) / weight_levels + np.float32(1e-12)
        rounded = np.round(own * step / scale).astype(np.int8)
        bias = own @ mean - (rounded * scale) @ ((mean - lowest) / step)
        layer.output(0).replace(multiply(ops, codes, rounded, scale, bias.astype(np.float32)).output(0))


def _product(ops: Any, codes: Any, rounded: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> Any:
    """[B, T, C] codes times [outputs, C] weights."""
    weights = ops.multiply(ops.convert(ops.constant(rounded), "f32"), scale)
    return ops.add(ops.matmul(codes, weights, False, True), bias.reshape(1, 1, -1))


def _convolution(ops: Any, codes: Any, rounded: np.ndarray, scale: np.ndarray, bias: np.ndarray) -> Any:
    """The same, over a picture of B × T pixels."""
    batch, tokens, _ = codes.shape
    picture = ops.transpose(ops.reshape(codes, np.array([1, batch, tokens, -1]), False), np.array([0, 3, 1, 2]))
    kernels, scales = (own.reshape(*own.shape, 1, 1) for own in (rounded, scale))
    weights = ops.multiply(ops.convert(ops.constant(kernels), "f32"), scales)
    summed = ops.add(ops.convolution(picture, weights, [1, 1], [0, 0], [0, 0], [1, 1]), bias.reshape(1, -1, 1, 1))
    return ops.reshape(ops.transpose(summed, np.array([0, 2, 3, 1])), np.array([batch, tokens, -1]), False)
