project(
  'weft',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: [
    'buildtype=release',
    'b_ndebug=if-release',
    'cpp_std=c++20',
    'cuda_std=c++20',
    'warning_level=3',
    'werror=true',
    'pkgconfig.relocatable=true',
  ],
)

fs = import('fs')

cpp = meson.get_compiler('cpp')

weft_dep = declare_dependency(include_directories: 'include', dependencies: dependency('openmp', required: false))

# What each optional header needs. A missing library disables the targets that use it, unless tests are asked for.
optional = {'required': get_option('tests').enabled(), 'disabler': true}

blas_deps = []
foreach name : get_option('blas')
  library = dependency(name, method: 'pkg-config', include_type: 'system', required: false)
  blas_deps += [library.found() ? library : cpp.find_library(name, kwargs: optional)]
endforeach
weft_linalg_dep = declare_dependency(dependencies: [weft_dep, blas_deps])

# Only KISS FFT's C++ header is used, which has no library to link.
weft_fft_dep = cpp.has_header('kissfft/kissfft.hh', required: optional['required']) ? weft_dep : disabler()

json_dep = dependency('nlohmann_json', include_type: 'system', required: false)
if not json_dep.found() and not cpp.has_header('nlohmann/json.hpp', required: optional['required'])
  json_dep = disabler()
endif
weft_io_dep = declare_dependency(dependencies: [weft_dep, json_dep])

zip_dep = dependency('libzip', method: 'pkg-config', include_type: 'system', required: false)
if not zip_dep.found()
  zip_dep = cpp.find_library('zip', has_headers: 'zip.h', kwargs: optional)
endif
weft_npz_dep = declare_dependency(dependencies: [weft_io_dep, zip_dep])

have_dlpack = cpp.has_header_symbol('dlpack/dlpack.h', 'DLManagedTensorVersioned', required: optional['required'])
weft_dlpack_dep = have_dlpack ? weft_dep : disabler()

mpi_dep = dependency('mpi', language: 'cpp', include_type: 'system', kwargs: optional)
weft_distributed_dep = declare_dependency(dependencies: [weft_dep, mpi_dep])

# The toolkit's libraries are seldom on the loader's path, so programs carry a run path to them.
nvcc = find_program('nvcc', required: false)
cuda_libdir = (nvcc.found() ? fs.parent(fs.parent(nvcc.full_path())) : '/usr/local/cuda') / 'lib64'
cuda_rpath = '-Wl,-rpath,' + cuda_libdir
in_toolkit = {'dirs': cuda_libdir, 'required': false, 'disabler': true}

cublas_deps = []
foreach name : ['cublas', 'cublasLt', 'cusolver']
  cublas_deps += [cpp.find_library(name, kwargs: in_toolkit)]
endforeach
weft_linalg_cuda_dep = declare_dependency(dependencies: [weft_linalg_dep, cublas_deps], link_args: cuda_rpath)

cufft_dep = cpp.find_library('cufft', kwargs: in_toolkit)
weft_fft_cuda_dep = declare_dependency(dependencies: [weft_fft_dep, cufft_dep], link_args: cuda_rpath)

nccl_dep = cpp.find_library('nccl', kwargs: in_toolkit)
weft_distributed_cuda_dep = declare_dependency(dependencies: [weft_distributed_dep, nccl_dep], link_args: cuda_rpath)

meson.override_dependency('weft', weft_dep)
meson.override_dependency('weft-linalg', weft_linalg_dep)
meson.override_dependency('weft-linalg-cuda', weft_linalg_cuda_dep)
meson.override_dependency('weft-fft', weft_fft_dep)
meson.override_dependency('weft-fft-cuda', weft_fft_cuda_dep)
meson.override_dependency('weft-io', weft_io_dep)
meson.override_dependency('weft-npz', weft_npz_dep)
meson.override_dependency('weft-dlpack', weft_dlpack_dep)
meson.override_dependency('weft-distributed', weft_distributed_dep)
meson.override_dependency('weft-distributed-cuda', weft_distributed_cuda_dep)

install_subdir('include/weft', install_dir: get_option('includedir'))
install_data('tools/weft_gdb.py', install_dir: 'share/weft')

development = not meson.is_subproject() and not get_option('tests').disabled()
have_cuda = (development or meson.is_subproject()) and add_languages('cuda', required: get_option('cuda'), native: false)

# The sets of flags for which src/ builds the definitions. A warning from a user's compiler must not fail their build.
definition_options = development ? ['optimization=3', 'debug=false'] : ['werror=false']
definition_builds = {'cpu': {'language': 'cpp', 'args': [], 'options': definition_options}}
if have_cuda
  definition_builds += {'gpu': {'language': 'cuda', 'args': [], 'options': definition_options}}
endif

if development
  subdir('tests/flags')
endif
subdir('src')
if not meson.is_subproject()
  subdir('packaging')
endif
if development
  subdir('examples')
  subdir('examples/python')
  subdir('tests')
  subdir('tools/bench')
endif
