# The tests of <weft/autograd.hpp>. They also use <weft/optim.hpp> and <weft/linalg.hpp>.
autograd_sources = files('elementwise.cpp', 'functions.cpp', 'optimizers.cpp', 'products.cpp', 'statements.cpp', 'variable.cpp')
autograd_tests = {'cpu': autograd_sources}
if have_cuda
  autograd_tests += {'gpu': as_cuda.process(autograd_sources)}
endif
foreach device, sources : autograd_tests
  name = 'autograd_' + device
  autograd_deps = [test_definitions[device]['linalg'], test_definitions[device]['io'], catch2_dep]
  program = executable(name, sources, dependencies: autograd_deps, kwargs: test_build[device])
  test(
    name,
    python,
    args: [catch2_tap, program],
    env: test_env,
    protocol: 'tap',
    suite: ['autograd'] + test_tier[device],
    kwargs: device == 'cpu' ? host_test : {'timeout': timeout},
  )
endforeach
