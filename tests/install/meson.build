# The ways of adopting weft, and the compilers that it supports.
install_test = long_host_test + {'suite': ['install'] + tier2}
every_library = declare_dependency(
  dependencies: [weft_linalg_dep, weft_fft_dep, weft_npz_dep, weft_dlpack_dep, weft_distributed_dep],
)
install_python = is_disabler(every_library) ? disabler() : python

test('dev_offline', python, args: files('offline.py'), suite: 'install', kwargs: long_host_test)

# Each route builds 'extras.cpp' and 'components.cpp' too.
foreach route : ['pkg_config', 'find_package', 'fetch_content', 'meson_wrap', 'dist_archive']
  test(route, install_python, args: [files('routes.py'), route], env: mpi_env, kwargs: install_test)
endforeach
if have_cuda
  foreach route : ['cuda_pkg_config', 'cuda_find_package', 'cuda_meson_wrap']
    args = [files('routes.py'), route]
    test(route, install_python, args: args, env: mpi_env, kwargs: install_test + {'priority': 0})
  endforeach
  test('oldest_cuda', find_program('oldest_cuda.sh'), args: meson.current_build_dir() / 'cuda', kwargs: install_test)
  test('headers_nvcc', install_python, args: [files('headers.py'), 'nvcc'], kwargs: install_test)
endif

compiler_names = ['g++-12', 'g++-13']
foreach version : range(16, 31)
  compiler_names += f'clang++-@version@'
endforeach
blas_link_args = []
foreach name : get_option('blas')
  blas_link_args += '-l' + name
endforeach
foreach name : compiler_names
  compiler = find_program(name, required: false, disabler: true)
  if compiler.found()
    test('headers_' + name, install_python, args: [files('headers.py'), name], kwargs: install_test)
  endif
  program = custom_target(
    input: every_kernel_source,
    output: 'every_kernel_' + name,
    depfile: name + '.d',
    command: [
      [compiler, header_only_flags, '-I' + meson.project_source_root() / 'tests', '-O1'],
      ['-Wall', '-Wextra', '-Wpedantic', '-Werror', '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
      is_disabler(weft_linalg_dep) ? disabler() : blas_link_args,
    ],
  )
  test('every_kernel_' + name, find_program('env'), args: program, kwargs: install_test)
endforeach
