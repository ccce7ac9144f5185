#!/usr/bin/env python3
"""Has weft load files that NumPy and safetensors wrote and save them again, and checks the results with those packages.

usage: peers.py TEST_PROGRAM
"""

import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import ml_dtypes
import numpy as np
import safetensors
from safetensors.numpy import load_file, save_file

TYPES = "bool int8 uint8 int32 int64 float16 bfloat16 float32 float64 complex64 complex128".split()
OTHER_TYPES = "int16 uint16 uint32 uint64".split()
# The last two take several pieces to read, and in Fortran order several tiles each way.
SHAPES = {"scalar": (), "empty": (2, 0, 3), "größe 小": (2, 3, 4), "tall": (7, 301, 70), "wide": (2, 3, 23000)}
METADATA = {"format": "np", "naïve": "\n"}
FLOAT8_TYPES = "float8_e4m3fn float8_e5m2 float8_e4m3fnuz float8_e5m2fnuz float8_e8m0fnu".split()
SHARD_INDEX = "sharded.safetensors.index.json"
SKIPPED = 77

random = np.random.default_rng(0)


def sample(dtype, shape):
    """Any bit patterns, but for NaNs, whose payloads conversions may change."""
    if dtype == "bool":
        return np.asarray(random.random(shape) < 0.5)
    values = np.frombuffer(random.bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize), dtype).reshape(shape).copy()
    values[values != values] = 1
    return values


def write_files(folder):
    """Gives the arrays that the folder's .npy files and its .safetensors file should come back as."""
    dtype = folder.name
    in_npy = "float32" if dtype == "bfloat16" else dtype
    (folder / "npy").mkdir(parents=True)
    (folder / "out").mkdir()
    tensors = {name: sample(dtype, shape) for name, shape in SHAPES.items()}
    arrays = {}
    for name, values in tensors.items():
        for version, order, endian in (1, "C", "<"), (1, "F", "<"), (2, "C", ">"), (3, "F", ">"):
            stored = values.astype(np.dtype(in_npy).newbyteorder(endian), order=order)
            with open(folder / "npy" / f"{name}{version}{order}", "wb") as file:
                np.lib.format.write_array(file, stored, version=(version, 0))
            arrays[f"{name}{version}{order}"] = values.astype(in_npy)

    # Every type converts to every other where the values allow it.
    small = random.integers(0, 2 if dtype == "bool" else 128, (2, 3, 4))
    sources = {other: small % 2 if other == "bool" else small for other in TYPES + OTHER_TYPES}
    for other, values in sources.items():
        if other != "bfloat16":
            np.save(folder / "npy" / other, values.astype(other))
            arrays[other + ".npy"] = values.astype(in_npy)
    if dtype == "complex128":  # safetensors has none
        return arrays, None
    del sources["complex128"]
    save_file(tensors | {name: v.astype(name) for name, v in sources.items()}, folder / "all.safetensors", METADATA)
    return arrays, tensors | {name: values.astype(dtype) for name, values in sources.items()}


def check_same(got, want, what):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (what, got.dtype, got.shape)
    assert got.tobytes() == want.tobytes(), what


def check_files(out, arrays, tensors):
    for name, want in arrays.items():
        check_same(np.load(out / name), want, out / name)
        assert ((out / name).stat().st_size - want.nbytes) % 64 == 0
    if tensors:
        got = load_file(out / "all.safetensors")
        assert got.keys() == tensors.keys()
        for name, want in tensors.items():
            check_same(got[name], want, (out, name))
        assert safetensors.safe_open(out / "all.safetensors", "np").metadata() == METADATA


def write_archives(directory):
    """Writes stored, compressed and zip64 .npz files, and returns the arrays that each must hold after weft saves it."""
    dtype = np.dtype("float32" if directory.name == "bfloat16" else directory.name)
    arrays = {name: sample(directory.name, shape).astype(dtype) for name, shape in SHAPES.items()}
    inputs = arrays | {"tall": np.asfortranarray(arrays["tall"]), "wide": arrays["wide"].astype(dtype.newbyteorder(">"))}
    small_arrays = {name: arrays[name] for name in ["scalar", "größe 小"]}
    (directory / "npz").mkdir()
    np.savez(directory / "npz/stored.npz", **inputs)
    np.savez_compressed(directory / "npz/compressed.npz", **inputs)
    np.savez(directory / "npz/empty.npz")
    # With this limit, zipfile writes the records of an archive of over 4 GiB.
    with mock.patch("zipfile.ZIP64_LIMIT", 16):
        np.savez_compressed(directory / "npz/zip64.npz", **small_arrays)
    assert b"PK\6\6" in (directory / "npz/zip64.npz").read_bytes()
    return {"stored": arrays, "compressed": arrays, "empty": {}, "zip64": small_arrays}


def check_archives(output_directory, expected_archives):
    for stem, arrays in expected_archives.items():
        with np.load(output_directory / f"{stem}.npz") as archive:
            assert sorted(archive) == sorted(arrays)
            for name, expected in arrays.items():
                check_same(archive[name], expected, (output_directory, stem, name))
            method = zipfile.ZIP_DEFLATED if stem == "compressed" else zipfile.ZIP_STORED
            assert all(entry.compress_type == method for entry in archive.zip.infolist())


def write_checkpoints(directory):
    """Writes every 8-bit float, as one file and as shards, and returns the tensors that weft must save from each."""
    every_byte = np.arange(256, dtype=np.uint8).reshape(4, 8, 8)
    tensors = {name: every_byte.view(getattr(ml_dtypes, name)) for name in FLOAT8_TYPES}
    save_file(tensors, directory / "float8.safetensors")
    weight_map = {name: f"shard-{index}.safetensors" for index, name in enumerate(tensors)}
    for name, shard in weight_map.items():
        save_file({name: tensors[name]}, directory / shard)
    (directory / SHARD_INDEX).write_text(json.dumps({"metadata": {"total_size": 1280}, "weight_map": weight_map}, indent=2))
    return {name: values.astype("float64").astype(directory.name) for name, values in tensors.items()}


def check_checkpoints(output_directory, expected_tensors):
    for file_name in ["float8.safetensors", SHARD_INDEX]:
        tensors = load_file(output_directory / file_name)
        assert tensors.keys() == expected_tensors.keys()
        for name, expected in expected_tensors.items():
            is_number = ~np.isnan(expected)
            assert (np.isnan(tensors[name]) != is_number).all(), (output_directory, name)
            check_same(tensors[name][is_number], expected[is_number], (output_directory, name))


with tempfile.TemporaryDirectory() as root, np.errstate(invalid="ignore", over="ignore"):
    wanted = {dtype: write_files(Path(root, dtype)) for dtype in TYPES}
    expected_archives = {dtype: write_archives(Path(root, dtype)) for dtype in TYPES}
    expected_checkpoints = {dtype: write_checkpoints(Path(root, dtype)) for dtype in TYPES if "float" in dtype}
    run = subprocess.run([Path(sys.argv[1]).resolve(), "peers"], cwd=root, stdout=subprocess.PIPE, text=True)
    print(run.stdout)
    if "SKIPPED" in run.stdout:
        sys.exit(SKIPPED)
    run.check_returncode()
    for dtype, (arrays, tensors) in wanted.items():
        check_files(Path(root, dtype, "out"), arrays, tensors)
        check_archives(Path(root, dtype, "out"), expected_archives[dtype])
    for dtype, tensors in expected_checkpoints.items():
        check_checkpoints(Path(root, dtype, "out"), tensors)
print(f"NumPy {np.__version__}, ml_dtypes {ml_dtypes.__version__} and safetensors {safetensors.__version__} agree")
