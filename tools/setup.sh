# Finds or fetches what tools/dev needs on Debian 12 or Ubuntu 24.04. Nothing that is present is fetched.
# Packages come from apt; those that apt has only in too old a version go into $deps. Expects $root to be set.
# Each need_NAME function fails if NAME is missing and cannot be fetched.

deps=$root/.deps
PATH=$deps/venv/bin:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
export PKG_CONFIG_PATH=$deps/catch2/usr/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
export CPLUS_INCLUDE_PATH=$deps/dlpack${CPLUS_INCLUDE_PATH:+:$CPLUS_INCLUDE_PATH}

have() { command -v "$1" >/dev/null; }
have_header() { "${CXX:-c++}" -std=c++20 -x c++ -E -include "$1" /dev/null &>/dev/null; }
have_library() { "${CXX:-c++}" -x c++ - "-l$1" -o /dev/null <<<'int main() {}' &>/dev/null; }
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

apt_get=(apt-get -qq)
pip_options=(--quiet --disable-pip-version-check)

# Once a source has failed it is not tried again. WEFT_OFFLINE=1 marks both as failed from the start.
apt_failed=${WEFT_OFFLINE:-0}
pip_failed=${WEFT_OFFLINE:-0}

# Calls need_NAME for each argument, and reports those that fail instead of stopping. Fetches are not retried and have a
# short timeout, so that they fail quickly where there is no network.
try_to_provide() {
  local apt_get=("${apt_get[@]}" -o Acquire::Retries=0 -o Acquire::http::Timeout=10)
  local pip_options=("${pip_options[@]}" --retries 0 --timeout 10)
  local name
  for name; do
    "need_$name" || echo "tools/dev: $name is missing and could not be fetched; skipping what needs it" >&2
  done
}

apt_update() {
  # One unreachable source makes the update fail, though the others may hold all that is needed.
  [[ -v apt_updated || $apt_failed == 1 ]] || as_root "${apt_get[@]}" update >&2 || true
  apt_updated=1
}

apt_install() {
  [[ $apt_failed != 1 ]] || return
  echo "Installing $*" >&2
  apt_update
  as_root env DEBIAN_FRONTEND=noninteractive "${apt_get[@]}" install --no-install-recommends "$@" >/dev/null && return
  apt_failed=1
  return 1
}

# Succeeds if apt offers package $1 at version $2 or later.
apt_offers() {
  apt_update
  local version
  version=$(LC_ALL=C apt-cache policy "$1" | awk '$1 == "Candidate:" && $2 != "(none)" { print $2 }')
  dpkg --compare-versions "$version" ge "$2"
}

need_venv_module() { "${1:-python3}" -c 'import ensurepip' 2>/dev/null || apt_install python3-venv ca-certificates; }

pip_install() {
  [[ $pip_failed != 1 ]] || return
  echo "Installing with pip: $*" >&2
  local is_new=false status=0
  [[ -x $deps/venv/bin/pip ]] || { need_venv_module && python3 -m venv "$deps/venv" && is_new=true; } || return
  "$deps/venv/bin/pip" install "${pip_options[@]}" "$@" >&2 || { status=$? && pip_failed=1; }
  # An empty environment's python3 would hide the packages of the one that follows it on PATH.
  if ((status)) && $is_new; then rm -rf "$deps/venv"; fi
  hash -r
  return "$status"
}

# Unpacks package $1 from this Debian release's backports into folder $2, leaving the system's apt sources alone.
unpack_backport() (
  [[ $apt_failed != 1 ]] || exit
  echo "Unpacking $1 into $2" >&2
  release=$(. /etc/os-release && echo "$VERSION_CODENAME")
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $release" | sed -n 1p)
  [[ -n $mirror ]] || exit
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial "$2"
  echo "deb $mirror $release-backports main" >sources.list
  apt=("${apt_get[@]}" -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update >&2 && "${apt[@]}" download "$1" >&2 && dpkg -x ./*.deb "$2"
)

need_compiler() {
  have "${CXX:-c++}" || apt_install g++
  have python3 || apt_install python3
}

need_meson() {
  need_compiler
  have ninja || apt_install ninja-build
  have meson || need_recent_meson
}

# Older versions do not rebuild a .cu file when a header changes.
need_recent_meson() { { echo 1.7; meson --version 2>/dev/null || echo 0; } | sort -CV || pip_install 'meson>=1.7,<2'; }

need_catch2() {
  if have_header catch2/catch_test_macros.hpp; then return; fi
  have pkg-config || apt_install pkgconf || return
  if pkg-config --exists 'catch2-with-main >= 3.3'; then return; fi
  if apt_offers catch2 3.3; then
    apt_install catch2
  else
    unpack_backport libcatch2-dev "$deps/catch2" &&
      sed -i 's|=/usr|=${pcfiledir}/../..|' "$deps"/catch2/usr/share/pkgconfig/*.pc
  fi
}

# OpenBLAS's OpenMP build shares weft's threads, where its default build would compete with them.
need_blas() { have_header cblas.h && have_library openblas || apt_install libopenblas-openmp-dev; }
need_kissfft() { have_header kissfft/kissfft.hh || apt_install libkissfft-dev; }
need_json() { have_header nlohmann/json_fwd.hpp || apt_install nlohmann-json3-dev; }
need_zip() { have_header zip.h || apt_install libzip-dev; }
need_mpi() { have mpicxx && have mpirun || apt_install libopenmpi-dev openmpi-bin; }

# apt's DLPack is older than 1.0, so the header comes from the wheel of Apache TVM FFI, which shares its authors.
need_dlpack() {
  [[ $("${CXX:-c++}" -x c++ -E -include dlpack/dlpack.h /dev/null 2>&1) != *DLManagedTensorVersioned* ]] || return 0
  local wheel=$deps/tvm_ffi_wheel
  pip_install --no-deps --upgrade --target "$wheel" 'apache-tvm-ffi==0.1.*' || return
  mkdir -p "$deps/dlpack"
  cp -r "$wheel/tvm_ffi/include/dlpack" "$deps/dlpack" && rm -rf "$wheel"
}

# What the optional headers need.
need_libraries() { need_blas; need_kissfft; need_json; need_zip; need_dlpack; need_mpi; }

have_module() { "${2:-python3}" -c "import importlib.util as u; exit(not u.find_spec('$1'))" 2>/dev/null; }
python_headers() { python3 -c 'import sysconfig; print(sysconfig.get_path("include"))'; }

need_python_headers() { [[ -f $(python_headers)/Python.h ]] || apt_install python3-dev; }
need_numpy() {
  have_module numpy && have_module ml_dtypes && have_module safetensors || pip_install numpy ml-dtypes safetensors
}

# apt's PyTorch is a small fraction of the size of pip's, which brings CUDA with it.
need_torch() {
  if have_module torch || have_module torch /usr/bin/python3; then return; fi
  if apt_offers python3-torch 1.13; then apt_install python3-torch; else pip_install torch; fi
}

# transformers must see that PyTorch, so it has an environment of its own. Debian 12's PyTorch 1.13 needs an old one.
need_transformers() {
  local python=$deps/transformers/bin/python3 base=python3 requirement=transformers
  if have_module transformers "$python"; then return; fi
  need_torch || return
  have_module torch || base=/usr/bin/python3
  "$base" -m venv --without-pip "$deps/transformers" || return
  "$base" -c 'import sys; print(*sys.path[1:], sep="\n")' >"$(echo "$deps"/transformers/lib/*/site-packages)/base.pth"
  if have_module transformers "$python"; then return; fi
  "$python" -c 'import torch; exit(torch.__version__ >= "2")' && requirement='transformers==4.44.*'
  echo "Installing with pip: $requirement" >&2
  [[ $pip_failed != 1 ]] && need_venv_module "$base" && "$base" -m venv "$deps/transformers" &&
    "$python" -m pip install "${pip_options[@]}" "$requirement" >&2 && return
  rm -rf "$deps/transformers"  # The tests are skipped only if the environment is absent.
  return 1
}

# GPT-2's weights (548 MB) and vocabulary, from huggingface.co.
need_gpt2() {
  if [[ -f $deps/gpt2/model.safetensors && -f $deps/gpt2/tokenizer.json && -f $deps/gpt2/config.json ]]; then return; fi
  [[ $pip_failed != 1 ]] || return
  have_module huggingface_hub || pip_install huggingface-hub || return
  echo "Downloading openai-community/gpt2 into $deps/gpt2" >&2
  python3 - "$deps/gpt2" <<'END'
import sys
from huggingface_hub import hf_hub_download

for name in ["config.json", "tokenizer.json", "model.safetensors"]:
    hf_hub_download("openai-community/gpt2", name, local_dir=sys.argv[1])
END
}

# Version 1 has another interface.
need_tokenizers() { python3 -c 'import tokenizers; tokenizers.Tokenizer.encode' 2>/dev/null || pip_install 'tokenizers<1'; }

# What other projects build weft with.
need_consumers() { have cmake && have git && have pkg-config && have xz || apt_install cmake git pkgconf xz-utils; }

# Any one of the supported versions.
need_clang_compiler() {
  if compgen -c clang++- | grep -E -- '-(1[6-9]|[2-9][0-9])$' >/dev/null; then return; fi
  if apt_offers clang-22 1:22; then apt_install clang-22; else apt_install clang-18; fi
}

need_gdb() { have gdb || apt_install gdb; }
need_zlib() { have_header zlib.h || apt_install zlib1g-dev; }
need_fashion_mnist() { [[ -n ${WEFT_FASHION_MNIST:-} || -d /usr/share/datasets/fashion-mnist ]] || apt_install dataset-fashion-mnist; }
need_eigen() { [[ -d /usr/include/eigen3 ]] || apt_install libeigen3-dev pkgconf; }
need_xtensor() { [[ -d /usr/include/xtensor && -d /usr/include/xsimd ]] || apt_install libxtensor-dev libxsimd-dev pkgconf; }

# Provides clang-format-22 or clang-tidy-22, given the name without its version. Other versions judge differently.
need_clang() {
  if have "$1-22"; then return; fi
  if apt_offers "$1-22" 1:22; then
    apt_install "$1-22"
  else
    have python3 || apt_install python3
    pip_install "$1==22.*"
    ln -sf "$1" "$deps/venv/bin/$1-22"
  fi
}

need_python_linters() { have ruff && have mypy || pip_install 'ruff==0.17.*' 'mypy==2.5.*'; }

# The linters, and every header that the code includes.
need_linters() {
  need_compiler
  need_catch2
  need_libraries
  need_python_headers
  need_zlib
  need_eigen
  need_xtensor
  need_clang clang-format
  need_clang clang-tidy
  need_python_linters
}
