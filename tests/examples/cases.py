#!/usr/bin/env python3
"""Tests of the example programs that need no download.

usage: cases.py CASE PROGRAM cpu|gpu
"""

import ctypes
import gzip
import math
import os
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
from support import Program, numbers, scratch_folder, skip

import inputs

FASHION_MNIST = inputs.fashion_mnist_folder()  # Before leaving the folder that it may be relative to.


def explains_its_options(program):
    assert program("--help").startswith(f"usage: {program.path.name} ")
    program.refuses("there is no option '--colour'", "--colour", "red")
    program.refuses("--device needs a value", "--device")
    program.refuses("--device must be cpu, gpu or auto", "--device", "abacus")
    count = {"heat": "--cells", "option_pricing": "--paths", "gpt2": "--tokens"}.get(program.path.name, "--epochs")
    program.refuses(f"{count} must be a number, not '3x'", count, "3x")
    program.refuses(f"{count} must be a whole number", count, "0")


def converges(program):
    text = program("--cells", 200, "--picture", "plate.png")
    orders = numbers(r"e-\d+ +(\S+)\n", text)
    assert len(orders) == 3 and all(abs(order - 2) < 0.02 for order in orders)

    png = Path("plate.png").read_bytes()
    assert struct.unpack(">II", png[16:24]) == (201, 201)
    picture = np.frombuffer(zlib.decompress(png[41:-16]), np.uint8).reshape(201, 202)[:, 1:]
    assert picture.max() == 255 and not picture[0].any() and not picture[:, -1].any()
    # Across the ring, heat has spread as it would from a straight band of the same width.
    peak = numbers(r"white is ([\d.]+)", text)[0]
    assert abs(picture[100, 40] / 255 * peak - math.erf(0.05 / math.sqrt(4 * 0.0005))) < 0.02

    program.refuses("cannot write", "--cells", 8, "--picture", "missing/plate.png")


def meets_black_scholes(program):
    # The second has more than one chunk, and a last one that is not whole.
    for paths, terms, value, deviation in [
        (1e7, ["--spot", 42, "--strike", 40, "--rate", 0.1, "--years", 0.5], 4.759422, 4.9637),
        (1.001001e9, [], 10.450584, 14.7194),
    ]:
        text = program("--paths", paths, *terms)
        price, error = numbers(r"price ([\d.]+)", text)[0], numbers(r"standard error ([\d.]+)", text)[0]
        assert numbers(r"value is (\d+\.\d+)", text) == [value]
        assert abs(error / (deviation / math.sqrt(paths)) - 1) < 0.1
        assert abs(price - value) < 3 * error

    # A true standard error holds 68% of the estimates, give or take 2.3% in this many.
    text = program("--paths", 1e5, "--runs", 400)
    misses = np.array(numbers(r"off by (\S+);", text)) / numbers(r"standard error ([\d.]+)", text)
    assert len(misses) == 400 and 0.61 < np.mean(abs(misses) < 1) < 0.75 and abs(misses.mean()) < 0.15


def generate(program, prompt, count):
    """All the tokens, and the logits after each but the last."""
    text = program("--prompt", " ".join(map(str, prompt)), "--tokens", count, "--logits", "logits.npy", "--runs", 2)
    return [int(word) for word in text.split()], np.load("logits.npy")


def follows_its_logits(program):
    inputs.write_gpt2("model.safetensors", layers=2, width=128, vocabulary=500, positions=32)
    tokens, logits = generate(program, [7, 499, 0], 29)
    assert tokens[:3] == [7, 499, 0] and len(tokens) == 32 and len(set(tokens)) > 8
    assert tokens[3:] == logits[2:].argmax(1).tolist()
    # A shorter cache changes nothing, and an earlier token does.
    assert abs(generate(program, tokens[:10], 1)[1] - logits[:10]).max() < 1e-4
    assert abs(generate(program, [8, *tokens[1:10]], 1)[1][-1] - logits[9]).max() > 1e-2
    program.refuses("index 500", "--prompt", "1 500", "--tokens", 1)


def refuses_bad_prompts(program):
    program.refuses("there is no file model.safetensors")
    inputs.write_gpt2("model.safetensors", layers=1, width=64, vocabulary=10, positions=8)
    program.refuses("come to 9, but the model has room for 8", "--prompt", "1", "--tokens", 8)
    program.refuses("--prompt must be token ids", "--prompt", "1 two")
    program.refuses("--prompt must be at least one", "--prompt", " ")
    os.truncate("model.safetensors", 5000)
    program.refuses('cannot load "model.safetensors"')


def predicts_as_on_the_cpu(program):
    inputs.write_gpt2("model.safetensors")
    (tokens, logits), (wanted, wanted_logits) = (
        generate(runner, [464, 2003, 50256], 21) for runner in (program, Program(program.path, "cpu"))
    )
    print("greatest difference:", abs(logits - wanted_logits).max())
    assert tokens == wanted and len(set(tokens)) > 8 and abs(logits - wanted_logits).max() < 1e-3


def final_accuracy(text):
    return numbers(r"accuracy ([\d.]+)%", text)[-1]


def learns(program):
    inputs.write_images(".", 1030, 510)  # Neither is a whole number of batches.
    assert final_accuracy(program("--data", ".", "--epochs", 3, "--batch", 32, "--rate", 0.02)) > 95


def reaches_87_percent(program):
    folder = FASHION_MNIST or skip("Fashion-MNIST is missing; see WEFT_FASHION_MNIST")
    assert final_accuracy(program("--data", folder)) >= 87


def refuses_bad_data(program):
    program.refuses("there is no folder missing", "--data", "missing")
    program.refuses("cannot open ./train-images", "--data", ".")
    inputs.write_images(".", 10, 10)
    program.refuses("--batch must be at most", "--data", ".")
    labels = Path("t10k-labels-idx1-ubyte.gz")
    good = gzip.decompress(labels.read_bytes())
    for bad in (good[:-1], good[:-1] + b"\x0a"):
        labels.write_bytes(gzip.compress(bad))
        program.refuses("a label from 0 to 9 for each", "--data", ".")


def train_alike(first, second):
    """The greatest difference as a share of the greatest change. The steps are few, because rounding can flip a ReLU."""
    inputs.write_images(".", 200, 10)

    def parameters(program, *more):
        program("--data", ".", "--epochs", 2, "--batch", 64, "--save", "parameters.npy", *more)
        return np.load("parameters.npy")

    ours = parameters(first)
    moved, difference = abs(ours - parameters(first, "--rate", 1e-30)).max(), abs(ours - parameters(second)).max()
    print(f"training moved a parameter by {moved}, and the two differ by at most {difference}")
    return difference / moved


def matches_on_two_ranks(program):
    two = Program(program.path, "cpu", ["mpirun", "-n", 2])
    assert train_alike(program, two) < 1e-5
    two.refuses("--batch must be a multiple of the number of ranks", "--data", ".", "--batch", 3)


def trains_as_on_the_cpu(program):
    assert train_alike(program, Program(program.path, "cpu")) < 1e-3


def have_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


def main(case, path, device):
    if device == "gpu" and os.environ.get("WEFT_REQUIRE_GPU") != "1" and not have_gpu():
        skip("there is no GPU")
    program = Program(path, device)
    with scratch_folder():
        globals()[case](program)


if __name__ == "__main__":
    main(*sys.argv[1:])
