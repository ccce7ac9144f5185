#!/usr/bin/env python3
"""Prints the times of features_cpu or features_gpu beside PyTorch's: compare.py PROGRAM [ITS ARGUMENTS]."""

import functools
import subprocess
import sys
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).parents[1] / "peers"))
from cell import microseconds_per_call


def wait(_=None):
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


@functools.lru_cache(maxsize=1)
def in_pytorch(shape, device):
    """The features of main.cpp by name."""
    x, z, y = (torch.rand(shape, device=device) * 2 - 1 for _ in range(3))
    rows, columns = torch.randperm(shape[0], device=device), torch.randint(shape[1], shape, device=device)
    host = x.cpu()
    calls = {
        "zeros": lambda: torch.zeros(shape, device=device),
        "uninitialized": lambda: torch.empty(shape, device=device),
        "clone": x.clone,
        "item": lambda: x[1, 2].item(),
        "copy_to_gpu": lambda: y.copy_(host),
        "copy_to_cpu": lambda: host.copy_(x),
        "to_gpu": host.cuda,
        "to_cpu": x.cpu,
        "take": lambda: torch.index_select(x, 0, rows, out=y),
        "take_along": lambda: torch.gather(x, 1, columns, out=y),
        "scatter": lambda: y.index_copy_(0, rows, x),
        "scatter_along": lambda: y.scatter_(1, columns, x),
        "scatter_add": lambda: y.index_add_(0, rows, x),
        "cumsum_0": lambda: torch.cumsum(x, 0, out=y),
        "cumprod_0": lambda: torch.cumprod(x, 0, out=y),
        "cumprod_1": lambda: torch.cumprod(x, 1, out=y),
        "prod_1": lambda: torch.prod(x, 1),
        "integers": lambda: y.random_(1000),
        "gamma": functools.partial(torch._standard_gamma, torch.full_like(x, 2.5)),
        "poisson_4": functools.partial(torch.poisson, torch.full_like(x, 4)),
        "poisson_100": functools.partial(torch.poisson, torch.full_like(x, 100)),
        "add": lambda: torch.add(x, z, out=y),
    }
    for suffix, lines in ("_1", shape), ("_flat", (1, -1)):
        source = x.view(lines)
        calls["cumsum" + suffix] = functools.partial(torch.cumsum, source, 1, out=y.view(lines))
        calls["sort" + suffix] = functools.partial(torch.sort, source, stable=True)
        calls["argsort" + suffix] = functools.partial(torch.argsort, source, stable=True)
        calls["top_10" + suffix] = functools.partial(torch.topk, source, min(10, source.size(1)))
    for count in (1, 10) if device == "cuda" else ():
        calls["add"]()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(count):
                calls["add"]()
        calls[f"replay_{count}"] = graph.replay
    return calls


def main():
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        return __doc__
    device = "cuda" if sys.argv[1].endswith("gpu") else "cpu"
    result = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
    print(f"weft on the {device} device; then PyTorch {torch.__version__}'s time, and that over weft's")
    for line in result.stdout.splitlines():
        name, rows, columns, time, unit, *_ = line.split()
        try:
            theirs = microseconds_per_call(in_pytorch((int(rows), int(columns)), device)[name], wait)
            ours = float(time) / (1000 if unit == "ns" else 1)
            print(f"{line:62}{theirs:12.2f} us{theirs / ours:8.2f}", flush=True)
        except RuntimeError as error:
            print(f"{line:62}  PyTorch failed: {error}", flush=True)
    return result.returncode


if __name__ == "__main__":
    sys.exit(main())
