# The pkg-config files and the CMake package. Both find their libraries where they are used, and may be moved.

cuda_search = ['-L' + cuda_libdir, '-Xlinker', '-rpath=' + cuda_libdir]  # in a form that nvcc takes too
packages = {
  'weft': {},
  'weft-linalg': {'requires': ['weft'] + get_option('blas')},
  'weft-linalg-cuda': {'requires': 'weft-linalg', 'libraries': cuda_search + ['-lcublas', '-lcublasLt', '-lcusolver']},
  'weft-fft': {'requires': 'weft'},
  'weft-fft-cuda': {'requires': 'weft-fft', 'libraries': cuda_search + ['-lcufft']},
  'weft-io': {'requires': ['weft', 'nlohmann_json']},
  'weft-npz': {'requires': ['weft-io', 'libzip']},
  'weft-dlpack': {'requires': 'weft'},
  'weft-distributed': {'requires': ['weft', 'ompi']},
  'weft-distributed-cuda': {'requires': 'weft-distributed', 'libraries': cuda_search + ['-lnccl']},
}

# Nothing compiled is installed, so these give the path of the source file, and the macros with which to compile it.
foreach suffix, source : {'': 'weft.cpp', '-cuda': 'weft.cu'}
  variables = {'source': '${prefix}/share/weft/' + source}
  core = 'weft-compiled' + suffix
  packages += {core: {'requires': 'weft', 'extra_cflags': separate_compilation, 'variables': variables}}
  foreach component : ['linalg', 'fft', 'io', 'npz', 'dlpack', 'distributed']
    headers = f'weft-@component@@suffix@' in packages ? f'weft-@component@@suffix@' : f'weft-@component@'
    packages += {
      f'weft-@component@-compiled@suffix@': {
        'requires': [core, headers],
        'extra_cflags': '-DWEFT_IMPLEMENT_' + component.to_upper(),
        'variables': variables,
      },
    }
  endforeach
endforeach

foreach name, needs : packages
  import('pkgconfig').generate(
    name: name,
    description: 'Tensors whose expressions fuse into GPU and CPU kernels',
    install_dir: 'share/pkgconfig',
    kwargs: needs,
  )
endforeach

cmake_dir = 'share/cmake/weft'
install_data('weft-targets.cmake', install_dir: cmake_dir)
foreach file : ['weft-config.cmake.in', 'weft-config-version.cmake.in']
  configure_file(
    input: file,
    output: '@BASENAME@',
    format: 'cmake@',
    configuration: {'includedir': get_option('includedir'), 'version': meson.project_version()},
    install_dir: cmake_dir,
  )
endforeach
