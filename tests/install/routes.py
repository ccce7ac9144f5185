#!/usr/bin/env python3
"""Builds and runs the front page's program, and extras.cpp, in a project outside the checkout, and components.cpp with
separate compilation.

usage: routes.py ROUTE, which is the name of a function here
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/programs"))
from front_page import SKIPPED, have_gpu, is_right

PARTS = ["linalg", "fft", "io", "npz", "dlpack", "distributed"]
CUDA_PARTS = ["linalg-cuda", "fft-cuda", "io", "npz", "dlpack", "distributed-cuda"]


def sh(command):
    print("+", command, flush=True)
    subprocess.run(command, shell=True, check=True)


def write_programs(device="cpu", suffix="cpp"):
    Path(f"main.{suffix}").write_text((ROOT / "tests/programs/front_page.cu").read_text().replace("gpu", device))
    for name in ["extras", "components"]:
        shutil.copy(ROOT / f"tests/install/{name}.cpp", f"{name}.{suffix}")


def check_programs(folder="build"):
    output = subprocess.check_output(f"{folder}/main", text=True)
    assert is_right(output), output
    sh(f"{folder}/extras && {folder}/components")


def list_compiled_targets(suffix):
    return [f"{part}-compiled{'-cuda' if suffix == 'cu' else ''}" for part in PARTS]


def make_repository():
    """Commits the working tree, so that changes which are not committed yet are tested too."""
    ignored = shutil.ignore_patterns(".git", ".deps", ".cache", "build", "build-*", "__pycache__")
    shutil.copytree(ROOT, "../weft", ignore=ignored)
    sh("cd ../weft && git init -qb main && git add . && git -c user.name=t -c user.email=t@example.com commit -qm weft")
    return Path("../weft").resolve().as_uri()


def install(source=ROOT):
    """Installs weft, and then moves it."""
    first, prefix = Path("../first").resolve(), Path("../prefix").resolve()
    sh(f"meson setup ../install '{source}' -Dtests=disabled --prefix={first} && meson install -C ../install --quiet")
    first.rename(prefix)
    os.environ["CMAKE_PREFIX_PATH"] = str(prefix)
    os.environ["PKG_CONFIG_PATH"] = f"{prefix}/share/pkgconfig:{os.environ.get('PKG_CONFIG_PATH', '')}"


def build_by_hand(compiler, source, parts):
    packages = " ".join(f"weft-{part}" for part in parts) or "weft"
    sh(f"{compiler} -std=c++20 {source} $(pkg-config --cflags --libs {packages}) -o {Path(source).stem}")


def build_components_by_hand(compiler, suffix):
    packages = " ".join(f"weft-{target}" for target in list_compiled_targets(suffix))
    source = f"$(pkg-config --variable=source weft-compiled{'-cuda' if suffix == 'cu' else ''})"
    sh(f"{compiler} -std=c++20 -c {source} $(pkg-config --cflags {packages})")
    sh(f"{compiler} -std=c++20 components.{suffix} weft.o $(pkg-config --cflags --libs {packages}) -o components")


def build_with_cmake(lines, languages="CXX", suffix="cpp", parts=PARTS):
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(app {languages})
        {lines}
        add_executable(main main.{suffix})
        target_link_libraries(main weft::weft)
        add_executable(extras extras.{suffix})
        target_link_libraries(extras {" ".join(f"weft::{part}" for part in parts)})
        add_executable(components components.{suffix})
        target_link_libraries(components {" ".join(f"weft::{target}" for target in list_compiled_targets(suffix))})
    """)
    sh("cmake -B build -G Ninja -DCMAKE_CUDA_ARCHITECTURES=80 --no-warn-unused-cli && cmake --build build -j1")


def pkg_config(source=ROOT):
    install(source)
    build_by_hand("c++", "main.cpp", [])
    build_by_hand("c++", "extras.cpp", PARTS)
    build_components_by_hand("c++", "cpp")
    check_programs(".")


def find_package():
    install()
    build_with_cmake("""
        find_package(weft QUIET COMPONENTS no-such-part)
        if(weft_FOUND)
          message(FATAL_ERROR "an unknown component was accepted")
        endif()
        find_package(weft 0.1 REQUIRED COMPONENTS io)
    """)
    check_programs()


def fetch_content():
    build_with_cmake(f"""
        include(FetchContent)
        FetchContent_Declare(weft GIT_REPOSITORY {make_repository()} GIT_TAG main)
        FetchContent_MakeAvailable(weft)
    """)
    check_programs()


def build_with_meson(languages="'cpp'", suffix="cpp", parts=PARTS):
    extras = [f"weft-{part}" for part in parts]
    components = [f"weft-{target}" for target in list_compiled_targets(suffix)]
    wrap = ["[wrap-git]", f"url = {make_repository()}", "revision = main"]
    wrap += ["[provide]", f"dependency_names = weft, {', '.join(extras + components)}"]
    Path("subprojects").mkdir()
    Path("subprojects/weft.wrap").write_text("\n".join(wrap))
    lines = [f"project('app', {languages}, default_options: ['cpp_std=c++20', 'cuda_std=c++20', 'buildtype=plain'])"]
    for program, names in {"main": ["weft"], "extras": extras, "components": components}.items():
        dependencies = ", ".join(f"dependency('{name}')" for name in names)
        lines.append(f"executable('{program}', '{program}.{suffix}', dependencies: [{dependencies}])")
    Path("meson.build").write_text("\n".join(lines))
    sh("meson setup build --force-fallback-for=weft && meson compile -C build -j1")


def meson_wrap():
    build_with_meson()
    check_programs()


def dist_archive():
    make_repository()
    sh("meson setup ../dist ../weft -Dtests=disabled && meson dist -C ../dist && rm -rf ../weft")
    sh("mkdir ../unpacked && tar xf ../dist/meson-dist/weft-*.tar.xz -C ../unpacked --strip-components=1")
    pkg_config("../unpacked")


def check_cuda_programs():
    if have_gpu():
        check_programs()
    else:
        sh("build/extras")


def cuda_pkg_config():
    install()
    write_programs("gpu", "cu")
    build_by_hand("nvcc", "extras.cu", CUDA_PARTS)
    build_components_by_hand("nvcc", "cu")
    sh("./extras && ./components" if have_gpu() else "./extras")


def cuda_find_package():
    install()
    write_programs("gpu", "cu")
    build_with_cmake("find_package(weft REQUIRED)", "CXX CUDA", "cu", CUDA_PARTS)
    check_cuda_programs()


def cuda_meson_wrap():
    write_programs("gpu", "cu")
    build_with_meson("'cpp', 'cuda'", "cu", CUDA_PARTS)
    check_cuda_programs()


if missing := [tool for tool in ("cmake", "git", "meson", "pkg-config", "xz") if not shutil.which(tool)]:
    print(f"{missing} must be installed")
    sys.exit(SKIPPED)
with tempfile.TemporaryDirectory() as work:
    Path(work, "app").mkdir()
    os.chdir(Path(work, "app"))
    write_programs()
    globals()[sys.argv[1]]()
