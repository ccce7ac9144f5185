"""Adapts the board's `Cell`, which compiles and times a case, to the operands and checks of the formulas."""

from collections.abc import Callable
from typing import Any

import torch
from cell import Cell, microseconds_per_call
from torch_formulas import FORMULAS, Input

SAMPLE_COUNT = 65536
# Eager rounds each 16-bit intermediate, and `cdist` cancels, so the check detects only a different formula.
TOLERANCE_BY_ELEMENT_SIZE = {2: 3e-2, 4: 2e-3, 8: 0.0}
MIN_MATCHING_FRACTION = 0.995  # Rounding may change an argmin where two distances are nearly equal.


def sample_outputs(result: Any) -> list[torch.Tensor]:
    """Copies evenly spaced elements of each output to the host, so that the outputs can be freed."""
    outputs = result if isinstance(result, tuple) else (result,)
    return [output.flatten()[:: output.numel() // SAMPLE_COUNT | 1].to("cpu", copy=True) for output in outputs]


def is_close(actual: torch.Tensor, expected: torch.Tensor) -> bool:
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return False
    tolerance = TOLERANCE_BY_ELEMENT_SIZE[expected.element_size()]
    actual, expected = actual.double(), expected.double()
    matches = torch.isclose(actual, expected, tolerance, tolerance * expected.square().mean().sqrt().item())
    return bool(matches.double().mean().item() >= MIN_MATCHING_FRACTION)


class FormulaCell(Cell):
    def __init__(self, case: str, shape: str, device: str) -> None:
        self.case = FORMULAS[case]
        self.inputs = self.case.describe_inputs(*map(int, shape.split("x")))
        self.device = torch.device("cuda" if device == "gpu" else "cpu")
        self.compiled = None
        self.eager_samples: list[torch.Tensor] = []

    def make_operand(self, description: Input, seed: int) -> torch.Tensor:
        generator = torch.Generator(self.device).manual_seed(seed)
        values = torch.empty(description.shape, dtype=description.dtype, device=self.device)
        fill = values.uniform_ if values.is_floating_point() else values.random_
        return fill(*description.interval, generator=generator)

    def operands(self, function: Callable[..., Any]) -> list[torch.Tensor]:
        """The same values at each call. Both spellings of a formula take the same operands."""
        return [self.make_operand(description, seed) for seed, description in enumerate(self.inputs)]

    @property
    def eager_function(self) -> Callable[..., Any]:
        return self.case.eager or self.case.function  # type: ignore[no-any-return]

    def compile(self) -> None:
        """Also computes the expected result, because the workers run this step in parallel."""
        self.eager_samples = sample_outputs(self.eager_function(*self.operands(self.eager_function)))
        super().compile()  # type: ignore[no-untyped-call]

    def is_right(self, result: Any) -> bool:
        """Compares with eager's result; the pairwise formulas are too large to repeat in double precision."""
        pairs = zip(sample_outputs(result), self.eager_samples, strict=True)
        return all(is_close(actual, expected) for actual, expected in pairs)

    def torch_eager(self) -> tuple[float, bool]:
        """Eager's result is checked by the compiled peers, which compare theirs with it."""
        function = self.eager_function
        operands = self.operands(function)
        return microseconds_per_call(lambda: function(*operands), self.wait), True
