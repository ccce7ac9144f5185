#!/usr/bin/env python3
"""Times the formulas in weft and in PyTorch, and prints the ratios and their geometric mean for each group.

The exit status is 1 if a result is wrong or a case fails.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import report
from compare import load_times, record_times, run_benchmark
from workers import time_peers

# A peer, a case, a shape and microseconds per call; or the description of a failure.
Row = tuple[str, str, str, float] | str
Times = dict[tuple[str, str, str], float]

PEERS = {"gpu": ["torch_eager", "torch_compile", "torch_graph"], "cpu": ["torch_eager", "torch_compile"]}

# The extents are those of ../formulas/cases/. Times are matched by case and shape, so a mismatch leaves no ratio.
GROUPS = {
    "primary": {
        "logistic_rk4": "50000000",
        "black_scholes": "50000000",
        "kl_divergence": "2048x32000",
        "layer_norm_backward": "32768x1024",
        "residual_rms_norm": "16384x5120",
        "nearest_centroid": "200000x512x32",
        "gaussian_kernel_sum": "30000x30000x3",
        "nbody": "16384x3",
        "min_plus": "2048x2048x2048",
        "rope": "8x2048x32x128",
        "stencil_3d": "400x400x400",
        "embedding_bag": "1000000x128x16384x40",
        "image_normalize": "256x224x224x3",
        "swiglu": "8192x22016",
        "decode_attention": "16x32x2048x128",
        "gated_mlp": "8192x768x3072",
        "batched_3x3": "1000000x3x3",
        "log_softmax_vocab": "2048x128256",
        "cosine": "200000x384",
        "batch_norm_relu": "64x256x56x56",
        "group_norm_nhwc": "16x64x64x32x10",
        "softmax_backward": "65536x1000",
        "channel_softmax": "16x21x512x512",
    },
    "additional": {
        "lorenz_rk4": "20000000",
        "newton_rsqrt": "30000000",
        "rk4_sum": "25000000",
        "kmeans_assignment": "500000x100x16",
        "pairwise_logsumexp": "20000x12000x4",
        "l1_distance": "4000x3000x48",
        "lennard_jones": "12000x3",
        "rms_norm_backward": "20000x1536",
        "padded_stencil": "6000x7000",
        "max_pool": "32x64x112x112",
    },
}
SHAPES = {case: shape for group in GROUPS.values() for case, shape in group.items()}


def parse_names(text: str) -> list[str]:
    return [name for name in text.split(",") if name]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", choices=PEERS, default="gpu")
    add("--case", type=parse_names, default=list(GROUPS), help="names, `primary` or `additional`; default: both")
    add("--peer", type=parse_names, help=f"from weft,{','.join(PEERS['gpu'])}, or empty; default: all of the device")
    add("--max-extent", type=int, default=2**31 - 1, metavar="N", help="reduce every larger extent to N")
    add("--threads", type=int, default=os.cpu_count(), help="CPU threads of weft and PyTorch; default: every core")
    add("--jobs", type=int, default=os.cpu_count(), help="processes that compile; default: one for each core")
    add("--program", type=Path, help="weft's benchmark; default: build/tools/bench/formulas_DEVICE")
    add("--load", type=Path, action="append", default=[], metavar="CSV", help="also show times saved earlier")
    add("--save", type=Path, metavar="CSV", help="save each time as it is measured")
    options = parser.parse_args()

    options.case = list(dict.fromkeys(case for name in options.case for case in GROUPS.get(name, [name])))
    known_peers = ["weft", *PEERS[options.device]]
    options.peer = known_peers if options.peer is None else options.peer
    options.program = options.program or Path(__file__).parents[3] / f"build/tools/bench/formulas_{options.device}"
    for kind, names, known_names in ("case", options.case, list(SHAPES)), ("peer", options.peer, known_peers):
        if unknown_names := [name for name in names if name not in known_names]:
            parser.error(f"there is no {kind} '{unknown_names[0]}'; there are: {' '.join(known_names)}")
    if min(options.jobs, options.threads) < 1 or options.max_extent < 3:
        parser.error("--jobs and --threads must be at least 1, and --max-extent at least 3")
    for path in options.load + [options.program] * ("weft" in options.peer):
        if not path.is_file():
            parser.error(f"there is no file {path}")
    return options


def limit_shape(shape: str, max_extent: int) -> str:
    return "x".join(str(min(int(extent), max_extent)) for extent in shape.split("x"))


def measure_times(options: argparse.Namespace, cells: list[tuple[str, str]]) -> Iterator[Row]:
    if "weft" in options.peer:
        os.environ["OMP_NUM_THREADS"] = str(options.threads)
        arguments = ["--csv", "--case", ",".join(options.case), "--max-extent", str(options.max_extent)]
        yield from run_benchmark([options.program.resolve(), *arguments])
    if peers := [peer for peer in options.peer if peer != "weft"]:
        yield from time_peers(cells, peers, options.device, options.threads, options.jobs, "formula_cell:FormulaCell")


def tabulate_times(times: Times, cells: list[tuple[str, str]]) -> Times:
    """Orders the times of `cells` for printing, and adds `torch_best`: the faster of eager and compiled, as called."""
    table: Times = {}
    for peer in "weft", "weft_graph", "torch_best", *PEERS["gpu"]:
        sources = PEERS["cpu"] if peer == "torch_best" else [peer]
        for case, shape in cells:
            if candidates := [times[source, case, shape] for source in sources if (source, case, shape) in times]:
                table[peer, case, shape] = min(candidates)
    return table


def main() -> int:
    options = parse_options()
    cells = [(case, limit_shape(SHAPES[case], options.max_extent)) for case in options.case]
    times = load_times(options.load)
    failed = record_times(measure_times(options, cells), times, options.save)
    print(report.table(tabulate_times(times, cells), GROUPS.items()))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
