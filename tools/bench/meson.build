# The benchmark, built on request: `meson compile -C build bench`. It is optimised in every build type.
bench_options = ['optimization=3', 'debug=false']
# Each of these is built for both devices. They are many so that they compile side by side.
bench_cases = files(
  'cases/layer_norm.cpp',
  'cases/maps.cpp',
  'cases/narrow_layer_norm.cpp',
  'cases/narrow_softmax.cpp',
  'cases/random.cpp',
  'cases/reductions.cpp',
  'cases/scans.cpp',
  'cases/shapes.cpp',
  'cases/softmax.cpp',
)
bench_sources = files('main.cpp', 'reference.cpp', 'cpu.cpp') + bench_cases
bench_args = []
bench_peers = []

if have_cuda
  bench_sources += [files('checks.cu', 'gpu.cu'), as_cuda.process(bench_cases)]
endif

# A peer is a static library, and so is linked after weft's side; peers.hpp says why that matters.
optional_peer = {'required': false, 'include_type': 'system'}
peer_libraries = {
  'eigen': [dependency('eigen3', version: '>=3.4', kwargs: optional_peer)],
  # xtensor 0.26 moved its headers.
  'xtensor': [dependency('xtensor', version: '<0.26', kwargs: optional_peer), dependency('xsimd', kwargs: optional_peer)],
}
foreach name, libraries : peer_libraries
  if libraries[0].found() and libraries[-1].found()
    bench_args += '-DBENCH_' + name.to_upper()
    bench_peers += static_library(
      'bench_' + name,
      name + '.cpp',
      # GCC 12 warns about its own AVX-512 intrinsics.
      cpp_args: ['-DNDEBUG'] + meson.get_compiler('cpp').get_supported_arguments(
        '-march=native',
        '-Wno-maybe-uninitialized',
        '-Wno-uninitialized',
      ),
      dependencies: libraries,
      override_options: bench_options,
      build_by_default: false,
    )
  endif
endforeach

executable(
  'bench',
  bench_sources,
  cpp_args: bench_args,
  cuda_args: quick_cuda_args,
  dependencies: [compiled[have_cuda ? 'gpu' : 'cpu']['core'], declare_dependency(link_with: bench_peers)],
  override_options: bench_options,
  build_by_default: false,
)

# Programs of one source, with a build for each device: `sweep_cpu`, `sweep_gpu` and so on.
foreach name, parts : {
  'features': {'source': 'features/main.cpp', 'component': 'core'},
  'sweep': {'source': 'sweep/main.cpp', 'component': 'core'},
  'bench_linalg': {'source': 'linalg/cases.cpp', 'component': 'linalg'},
}
  foreach device : have_cuda ? ['cpu', 'gpu'] : ['cpu']
    program = executable(
      name + '_' + device,
      device == 'cpu' ? parts['source'] : as_cuda.process(parts['source']),
      cuda_args: quick_cuda_args,
      dependencies: compiled[device][parts['component']],
      override_options: bench_options,
      build_by_default: false,
    )
    if name == 'bench_linalg'  # `tools/dev build time_linalg_cpu` prints its times beside PyTorch's.
      run_target('time_linalg_' + device, command: [find_program('python3'), files('linalg/compare.py'), program])
    endif
  endforeach
endforeach

# The formulas: `formulas_cpu` and `formulas_gpu`. The sources are small so that they compile in parallel.
formula_sources = files(
  'formulas/cases/channel_norms.cpp',
  'formulas/cases/distances.cpp',
  'formulas/cases/elementwise.cpp',
  'formulas/cases/indexing.cpp',
  'formulas/cases/iterations.cpp',
  'formulas/cases/log_softmax.cpp',
  'formulas/cases/lorenz.cpp',
  'formulas/cases/norm_gradients.cpp',
  'formulas/cases/pairwise_reductions.cpp',
  'formulas/cases/particles.cpp',
  'formulas/cases/products.cpp',
  'formulas/cases/row_norms.cpp',
  'formulas/cases/softmax.cpp',
  'formulas/cases/stencils.cpp',
  'formulas/context.cpp',
  'formulas/main.cpp',
)
foreach device : have_cuda ? ['cpu', 'gpu'] : ['cpu']
  executable(
    'formulas_' + device,
    device == 'cpu' ? formula_sources : as_cuda.process(formula_sources),
    cuda_args: quick_cuda_args,
    dependencies: compiled[device]['linalg'],
    override_options: bench_options,
    build_by_default: false,
  )
endforeach
