# The tests of <weft/linalg.hpp> and <weft/nn.hpp>, which link libraries that the others do not need.
linalg_sources = nn_sources + files(
  'decompositions.cpp',
  'deferred_updates.cpp',
  'fusion.cpp',
  'matmul.cpp',
  'solve.cpp',
  'tiny_gemm.cpp',
)
linalg_tests = {'cpu': linalg_sources}
if have_cuda
  linalg_tests += {'gpu': [as_cuda.process(linalg_sources), files('streams.cu')]}
endif
foreach device, sources : linalg_tests
  name = 'linalg_' + device
  linalg_deps = [test_definitions[device]['linalg'], catch2_dep]
  program = executable(name, sources, dependencies: linalg_deps, kwargs: test_build[device])
  test(
    name,
    python,
    args: [catch2_tap, device == 'cpu' ? '--shard' : [], program],
    env: test_env,
    protocol: 'tap',
    suite: ['linalg'] + test_tier[device],
    kwargs: device == 'cpu' ? long_host_test : {'timeout': timeout},
  )
endforeach
