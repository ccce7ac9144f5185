"""Compiles statements into shared libraries, each linked with one object that holds weft's definitions."""

import hashlib
import shlex
import subprocess
from pathlib import Path

HARNESS_DIRECTORY = Path(__file__).resolve().parent
INCLUDE_DIRECTORY = HARNESS_DIRECTORY.parents[1] / "include"
TIMEOUT_STATUS = 124  # of timeout(1), which unlike subprocess.run also stops the compiler's child processes


class CompileError(Exception):
    """Carries the compiler's diagnostics."""


def is_nvcc(command):
    return any(Path(word).name == "nvcc" for word in shlex.split(command))


class Compiler:
    def __init__(self, command, build_directory, timeout):
        self.command, self.build_directory, self.timeout = command, build_directory, timeout
        self.is_nvcc = is_nvcc(command)

    def compile_source(self, source, output_suffix, *arguments):
        """Returns the output's path. An output that exists for the same command and source is reused."""
        digest = hashlib.sha1((self.command + source).encode()).hexdigest()[:12]
        output = self.build_directory / (digest + output_suffix)
        if output.exists():
            return output
        source_path = output.with_suffix(".cu" if self.is_nvcc else ".cpp")
        source_path.write_text(source)
        command = ["timeout", str(self.timeout), *shlex.split(self.command), "-std=c++20"]
        command += ["-DWEFT_SEPARATE_COMPILATION", "-Xcompiler=-fPIC" if self.is_nvcc else "-fPIC"]
        command += [f"-I{HARNESS_DIRECTORY}", f"-I{INCLUDE_DIRECTORY}", source_path, *arguments, "-o", output]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        if result.returncode != 0:
            output.unlink(missing_ok=True)
            timed_out = result.returncode == TIMEOUT_STATUS
            raise CompileError(f"the compiler exceeded the timeout of {self.timeout} s" if timed_out else result.stdout)
        return output

    def compile_definitions(self):
        return self.compile_source('#define WEFT_IMPLEMENTATION\n#include "harness.hpp"\n', ".o", "-c")

    def compile_statements(self, statements):
        source = '#include "harness.hpp"\n\n' + "\n".join(statement.source() for statement in statements)
        return self.compile_source(source, ".o", "-c")

    def link_library(self, statements_object, definitions_object):
        library = statements_object.with_suffix(".so")
        command = [*shlex.split(self.command), "-shared", statements_object, definitions_object, "-o", library]
        result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        if result.returncode != 0:
            raise CompileError(result.stdout)
        return library
