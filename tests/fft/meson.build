fft_sources = {'cpu': files('transforms.cpp')}
if have_cuda
  fft_sources += {'gpu': as_cuda.process('transforms.cpp')}
endif
foreach device, source : fft_sources
  name = 'fft_' + device
  fft_deps = [test_definitions[device]['fft'], catch2_dep]
  program = executable(name, source, dependencies: fft_deps, kwargs: test_build[device])
  fft_test = {'env': test_env, 'suite': ['fft'] + test_tier[device], 'timeout': timeout}
  test(name, python, args: [catch2_tap, program], protocol: 'tap', kwargs: fft_test)
endforeach

if is_disabler(weft_fft_dep)
  test('kissfft_is_missing', sh, args: ['-c', 'exit 77'], suite: 'fft')
elif have_cuda and is_disabler(weft_fft_cuda_dep)
  test('cufft_is_missing', sh, args: ['-c', '[ "$WEFT_REQUIRE_GPU" != 1 ] && exit 77'], suite: 'fft')
endif
