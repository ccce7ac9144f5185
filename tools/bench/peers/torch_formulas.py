"""The formulas of ../formulas/cases/ in PyTorch, with the same input shapes, types and ranges."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, bfloat16
from torch.nn import functional

EPSILON = 1e-5
ATTENTION_SCALE = 0.088


@dataclass
class Input:
    shape: tuple[int, ...]
    interval: tuple[float, float] = (-1.5, 2.5)
    dtype: torch.dtype = torch.float32


@dataclass
class Formula:
    describe_inputs: Callable[..., list[Input]]  # Takes the extents.
    function: Callable[..., Any]  # For torch.compile.
    eager: Callable[..., Any] | None = None  # The same by the best built-ins, where that is faster in eager mode.


def repeat_input(count: int, **properties: Any) -> Callable[..., list[Input]]:
    """Describes `count` inputs whose shape is the extents."""
    return lambda *shape: [Input(shape, **properties)] * count


def describe_point_sets(x_count: int, z_count: int, feature_count: int) -> list[Input]:
    return [Input((x_count, feature_count)), Input((z_count, feature_count))]


def describe_weighted_point_sets(x_count: int, z_count: int, feature_count: int) -> list[Input]:
    return [*describe_point_sets(x_count, z_count, feature_count), Input((z_count,))]


def describe_norm_inputs(row_count: int, column_count: int) -> list[Input]:
    return [Input((row_count, column_count)), Input((column_count,)), Input((row_count, column_count))]


def step_logistic(x: Tensor) -> Tensor:
    def compute_derivative(v: Tensor) -> Tensor:
        return v * (1 - v)

    dt = 0.1
    k1 = compute_derivative(x)
    k2 = compute_derivative(x + dt / 2 * k1)
    k3 = compute_derivative(x + dt / 2 * k2)
    k4 = compute_derivative(x + dt * k3)
    return x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def step_lorenz(x: Tensor, y: Tensor, z: Tensor) -> tuple[Tensor, ...]:
    def compute_derivative(x: Tensor, y: Tensor, z: Tensor) -> tuple[Tensor, ...]:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    dt = 0.01
    x1, y1, z1 = compute_derivative(x, y, z)
    x2, y2, z2 = compute_derivative(x + dt / 2 * x1, y + dt / 2 * y1, z + dt / 2 * z1)
    x3, y3, z3 = compute_derivative(x + dt / 2 * x2, y + dt / 2 * y2, z + dt / 2 * z2)
    x4, y4, z4 = compute_derivative(x + dt * x3, y + dt * y3, z + dt * z3)
    return (
        x + dt / 6 * (x1 + 2 * x2 + 2 * x3 + x4),
        y + dt / 6 * (y1 + 2 * y2 + 2 * y3 + y4),
        z + dt / 6 * (z1 + 2 * z2 + 2 * z3 + z4),
    )


def refine_rsqrt(a: Tensor) -> Tensor:
    estimate = 0.004 * a
    for _ in range(12):
        estimate = estimate * (1.5 - 0.5 * a * estimate * estimate)
    return estimate


def price_call(s: Tensor, k: Tensor, t: Tensor) -> Tensor:
    def compute_normal_cdf(x: Tensor) -> Tensor:
        return 0.5 * (1 + torch.erf(x * math.sqrt(0.5)))

    rate, volatility = 0.02, 0.3
    deviation = volatility * t.sqrt()
    d1 = ((s / k).log() + (rate + volatility**2 / 2) * t) / deviation
    return s * compute_normal_cdf(d1) - k * (-rate * t).exp() * compute_normal_cdf(d1 - deviation)


def compute_kl_divergence(a: Tensor, b: Tensor) -> Tensor:
    log_p = a.log_softmax(1)
    return (log_p.exp() * (log_p - b.log_softmax(1))).sum(1)


def differentiate_layer_norm(x: Tensor, w: Tensor, g: Tensor) -> tuple[Tensor, ...]:
    variance, mean = torch.var_mean(x, 1, correction=0, keepdim=True)
    inverse_stddev = (variance + EPSILON).rsqrt()
    normalized, weighted = (x - mean) * inverse_stddev, g * w
    projection = (weighted * normalized).mean(1, keepdim=True)
    dx = inverse_stddev * (weighted - weighted.mean(1, keepdim=True) - normalized * projection)
    return dx, (g * normalized).sum(0), g.sum(0)


def differentiate_layer_norm_eagerly(x: Tensor, w: Tensor, g: Tensor) -> tuple[Tensor, ...]:
    _, mean, inverse_stddev = torch.native_layer_norm(x, w.shape, w, w, EPSILON)
    return tuple(torch.ops.aten.native_layer_norm_backward(g, x, w.shape, mean, inverse_stddev, w, w, [True] * 3))


def differentiate_rms_norm(x: Tensor, w: Tensor, g: Tensor) -> tuple[Tensor, ...]:
    inverse_rms = (x.square().mean(1, keepdim=True) + EPSILON).rsqrt()
    normalized, weighted = x * inverse_rms, g * w
    dx = inverse_rms * (weighted - normalized * (weighted * normalized).mean(1, keepdim=True))
    return dx, (g * normalized).sum(0)


def differentiate_rms_norm_eagerly(x: Tensor, w: Tensor, g: Tensor) -> tuple[Tensor, ...]:
    x, w = x.detach().requires_grad_(), w.detach().requires_grad_()
    return tuple(torch.autograd.grad(functional.rms_norm(x, w.shape, w, EPSILON), (x, w), g))


def normalize_residual(x: Tensor, r: Tensor, w: Tensor) -> tuple[Tensor, ...]:
    s = x + r
    return s, functional.rms_norm(s, w.shape, w, EPSILON)


def compute_squared_distances(x: Tensor, z: Tensor) -> Tensor:
    return (x[:, None] - z).square().sum(2)


def compute_accelerations(p: Tensor, m: Tensor) -> Tensor:
    d = p - p[:, None]
    r = (d.square().sum(2, keepdim=True) + 0.01).rsqrt()
    return (d * (m * r * r.square())).sum(1)


def compute_lennard_jones(squared_distances: Tensor) -> Tensor:
    index = torch.arange(squared_distances.size(0), device=squared_distances.device)
    inverse_r6 = (1 / (squared_distances + 0.25)) ** 3
    return 2 * torch.where(index[:, None] != index, inverse_r6.square() - inverse_r6, 0).sum()


def multiply_min_plus(a: Tensor, b: Tensor) -> Tensor:
    return (a[:, :, None] + b).amin(1)


def apply_rope(x: Tensor, c: Tensor, s: Tensor) -> Tensor:
    half_count = x.size(3) // 2
    return (x * c + torch.cat((-x[..., half_count:], x[..., :half_count]), 3) * s).to(x.dtype)


def compute_laplacian(x: Tensor) -> Tensor:
    interior = slice(1, -1)
    along_0 = x[:-2, interior, interior] + x[2:, interior, interior]
    along_1 = x[interior, :-2, interior] + x[interior, 2:, interior]
    along_2 = x[interior, interior, :-2] + x[interior, interior, 2:]
    return along_0 + along_1 + along_2 - 6 * x[interior, interior, interior]


def step_heat_equation(x: Tensor, diffusivity: Tensor) -> Tensor:
    p = functional.pad(x, (1, 1, 1, 1))
    return x + diffusivity * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * x)


def apply_swiglu(x: Tensor) -> Tensor:
    half_width = x.size(1) // 2
    return functional.silu(x[:, :half_width]) * x[:, half_width : 2 * half_width]


def attend_one_query(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    weights = ((q.float() * k).sum(3) * ATTENTION_SCALE).softmax(2)
    return (weights[..., None] * v).sum(2).to(v.dtype)


def standardize(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    variance, mean = torch.var_mean(x, axes, correction=0, keepdim=True)
    return (x - mean) * (variance + EPSILON).rsqrt()


def normalize_groups_eagerly(x: Tensor) -> Tensor:
    normalized = functional.group_norm(x.flatten(3).permute(0, 3, 1, 2), x.size(3), eps=EPSILON)
    return functional.silu(normalized).permute(0, 2, 3, 1)


FORMULAS = {
    "logistic_rk4": Formula(repeat_input(1, interval=(0, 1)), step_logistic),
    "black_scholes": Formula(lambda n: [Input((n,), (5, 30))] * 2 + [Input((n,), (0.25, 10))], price_call),
    "kl_divergence": Formula(repeat_input(2), compute_kl_divergence),
    "layer_norm_backward": Formula(describe_norm_inputs, differentiate_layer_norm, differentiate_layer_norm_eagerly),
    "residual_rms_norm": Formula(
        lambda n, d: [Input(shape, dtype=bfloat16) for shape in ((n, d), (n, d), (d,))], normalize_residual
    ),
    "nearest_centroid": Formula(
        describe_point_sets,
        lambda x, c: compute_squared_distances(x, c).amin(1),
        lambda x, c: torch.cdist(x, c).amin(1).square(),
    ),
    "gaussian_kernel_sum": Formula(
        describe_weighted_point_sets,
        lambda x, z, b: ((-compute_squared_distances(x, z)).exp() * b).sum(1),
        lambda x, z, b: torch.cdist(x, z).square_().neg_().exp_() @ b,
    ),
    "nbody": Formula(lambda n, d: [Input((n, d)), Input((n, 1), (0.5, 1.5))], compute_accelerations),
    "min_plus": Formula(
        lambda m, n, k: [Input((m, k), (0, 100)), Input((k, n), (0, 100))],
        multiply_min_plus,
        lambda a, b: torch.cat([multiply_min_plus(rows, b) for rows in a.split(64)]),  # Unsplit, it takes 34 GB.
    ),
    "rope": Formula(
        lambda n, t, h, d: [Input((n, t, h, d), dtype=bfloat16)] + [Input((t, 1, d), (-1, 1))] * 2, apply_rope
    ),
    "stencil_3d": Formula(repeat_input(1), compute_laplacian),
    "embedding_bag": Formula(
        lambda n, d, bag_count, bag_size: [Input((n, d)), Input((bag_count, bag_size), (0, n), torch.int64)],
        lambda table, ids: table[ids].sum(1),
        lambda table, ids: functional.embedding_bag(ids, table, mode="sum"),
    ),
    "image_normalize": Formula(
        lambda n, h, w, c: [Input((n, h, w, c), (0, 256), torch.uint8), Input((c, 1, 1), (0.25, 0.75))],
        lambda x, m: ((x.permute(0, 3, 1, 2).float() * (1 / 255) - m) * 4).contiguous(),
    ),
    "swiglu": Formula(repeat_input(1, dtype=bfloat16), apply_swiglu),
    "decode_attention": Formula(
        lambda n, h, t, d: [Input((n, h, length, d), (-2, 2), bfloat16) for length in (1, t, t)],
        attend_one_query,
        lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, scale=ATTENTION_SCALE).squeeze(2),
    ),
    "gated_mlp": Formula(
        lambda n, d, h: [Input((n, d), (-1, 1), bfloat16)] + [Input((h, d), (-0.125, 0.125), bfloat16)] * 2,
        lambda x, a, b: functional.silu(x @ a.T) * (x @ b.T),
    ),
    "batched_3x3": Formula(repeat_input(2), lambda a, b: (a[..., None] * b[:, None]).sum(2), torch.bmm),
    "log_softmax_vocab": Formula(repeat_input(1, dtype=bfloat16), lambda x: x.log_softmax(1)),
    "cosine": Formula(
        repeat_input(2),
        lambda x, z: (x * z).sum(1) * (x.square().sum(1) * z.square().sum(1)).rsqrt(),
        lambda x, z: torch.linalg.vecdot(x, z) / (x.norm(dim=1) * z.norm(dim=1)),
    ),
    "batch_norm_relu": Formula(
        repeat_input(1),
        lambda x: standardize(x, (0, 2, 3)).relu(),
        lambda x: functional.batch_norm(x, None, None, training=True, eps=EPSILON).relu_(),
    ),
    "group_norm_nhwc": Formula(
        repeat_input(1, dtype=torch.float16),
        lambda x: functional.silu(standardize(x.float(), (1, 2, 4))).to(x.dtype),
        normalize_groups_eagerly,
    ),
    "softmax_backward": Formula(
        lambda n, d: [Input((n, d), (0, 2 / d)), Input((n, d))],
        lambda p, g: p * (g - (g * p).sum(1, keepdim=True)),
        lambda p, g: torch._softmax_backward_data(g, p, 1, p.dtype),
    ),
    "channel_softmax": Formula(repeat_input(1), lambda x: x.softmax(1)),
    "lorenz_rk4": Formula(lambda n: [Input((n,), (-20, 20))] * 2 + [Input((n,), (0, 40))], step_lorenz),
    "newton_rsqrt": Formula(repeat_input(1, interval=(1, 2)), refine_rsqrt),
    "rk4_sum": Formula(repeat_input(2, interval=(0, 1)), lambda x, z: step_logistic(x) + step_logistic(z)),
    "kmeans_assignment": Formula(
        describe_point_sets,
        lambda x, c: compute_squared_distances(x, c).argmin(1),
        lambda x, c: torch.cdist(x, c).argmin(1),
    ),
    "pairwise_logsumexp": Formula(
        describe_weighted_point_sets,
        lambda x, z, b: (b - 2 * compute_squared_distances(x, z)).logsumexp(1),
        lambda x, z, b: torch.sub(b, torch.cdist(x, z).square_(), alpha=2).logsumexp(1),
    ),
    "l1_distance": Formula(
        describe_point_sets, lambda x, z: (x[:, None] - z).abs().sum(2), lambda x, z: torch.cdist(x, z, p=1)
    ),
    "lennard_jones": Formula(
        repeat_input(1, interval=(0, 24)),
        lambda p: compute_lennard_jones(compute_squared_distances(p, p)),
        lambda p: compute_lennard_jones(torch.cdist(p, p).square_()),
    ),
    "rms_norm_backward": Formula(describe_norm_inputs, differentiate_rms_norm, differentiate_rms_norm_eagerly),
    "padded_stencil": Formula(lambda m, n: [Input((m, n)), Input((m, n), (0.125, 0.25))], step_heat_equation),
    "max_pool": Formula(repeat_input(1), lambda x: functional.max_pool2d(x, 3, 2)),
}
