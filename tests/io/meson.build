io_sources = {'cpu': files('files.cpp', 'npz.cpp')}
if have_cuda
  io_sources += {'gpu': as_cuda.process('files.cpp', 'npz.cpp')}
endif
foreach device, source : io_sources
  name = 'io_' + device
  io_deps = [test_definitions[device]['npz'], catch2_dep]
  program = executable(name, source, dependencies: io_deps, kwargs: test_build[device])
  io_test = {'env': test_env, 'suite': ['io'] + test_tier[device], 'timeout': timeout}
  test(name, python, args: [catch2_tap, program], protocol: 'tap', kwargs: io_test)
  if not is_disabler(python_with['ml_dtypes'])
    test(name + '_peers', python_with['safetensors'], args: [files('peers.py'), program], kwargs: io_test)
  endif
endforeach

if is_disabler(zip_dep)
  test('zip_is_missing', sh, args: ['-c', 'exit 77'], suite: 'io')
endif

# These are built on request.
io_speed = shared_module('io_speed', 'speed.cpp', dependencies: compiled['cpu']['io'], build_by_default: false)
run_target('time_files', command: [python, files('speed.py'), io_speed])

clang = find_program('clang++-22', 'clang++-18', required: false, disabler: true)
fuzz_args = ['-std=c++20', '-O1', '-g1', '-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all']
foreach format : ['npy', 'npz', 'safetensors']
  custom_target(
    input: 'fuzz.cpp',
    output: 'fuzz_' + format,
    depfile: format + '.d',
    command: [
      [clang, fuzz_args, '-DFUZZ_' + format.to_upper(), '-I' + meson.project_source_root() / 'include'],
      ['-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
      format == 'npz' ? '-lzip' : [],
    ],
  )
endforeach
