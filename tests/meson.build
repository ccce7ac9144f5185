# Written once for both devices: the C++ compiler builds these for the CPU, and nvcc for the GPU.
both_sources = files(
  'ops/complex.cpp',
  'ops/conditioning.cpp',
  'ops/elementwise.cpp',
  'ops/floating_point.cpp',
  'ops/generators.cpp',
  'ops/indexing.cpp',
  'ops/mshadow.cpp',
  'ops/normalise.cpp',
  'ops/products.cpp',
  'ops/rearranging.cpp',
  'ops/reduce.cpp',
  'ops/reductions.cpp',
  'ops/reshape.cpp',
  'ops/scalars.cpp',
  'ops/shapes.cpp',
  'ops/table/bf16.cpp',
  'ops/table/bool.cpp',
  'ops/table/c128.cpp',
  'ops/table/c64.cpp',
  'ops/table/double.cpp',
  'ops/table/f16.cpp',
  'ops/table/float.cpp',
  'ops/table/int32.cpp',
  'ops/table/int64.cpp',
  'ops/table/int8.cpp',
  'ops/table/uint8.cpp',
  'ops/types.cpp',
  'ops/views.cpp',
  'random/bits.cpp',
  'random/distributions.cpp',
  'random/samplers.cpp',
  'scan/scan.cpp',
  'schedules/resident.cpp',
  'schedules/huge.cpp',
  'schedules/map.cpp',
  'schedules/nested.cpp',
  'schedules/pairwise.cpp',
  'schedules/reduce.cpp',
  'schedules/rows_and_columns.cpp',
  'sort/sort.cpp',
  'ops/statistics.cpp',  # beside sort.cpp, whose kernels it shares
  'tensor/bundle.cpp',
  'tensor/deferred.cpp',
  'tensor/deferred_updates.cpp',
  'tensor/errors.cpp',
  'tensor/faults.cpp',
  'tensor/fusion.cpp',
  'tensor/iterations.cpp',
  'tensor/lifetime.cpp',
  'tensor/many_faults.cpp',
  'tensor/memory_stats.cpp',
  'tensor/overlap.cpp',
  'tensor/print.cpp',
  'tensor/scatter.cpp',
  'tensor/shaped.cpp',
  'tensor/shared_chains.cpp',
  'tensor/sharing.cpp',
  'tensor/sparse.cpp',
  'tensor/stacked_norms.cpp',
  'tensor/statement.cpp',
  'tensor/tensor.cpp',
  'tensor/transfer.cpp',
  'tensor/view.cpp',
)

cpu_sources = files(
  'core/half.cpp',
  'core/planner.cpp',
  'core/shape.cpp',
  'cpu/access.cpp',
  'cpu/block_cache.cpp',
  'cpu/threads.cpp',
  'cpu/tiles.cpp',
  'cuda/schedulers.cpp',
)

gpu_sources = files(
  'cuda/capture.cu',
  'cuda/devices.cu',
  'cuda/graph.cu',
  'cuda/graph_state.cu',
  'cuda/green_context.cu',
  'cuda/launch.cu',
  'cuda/streams.cu',
)

compile_fail_sources = [
  'compile_fail/axis_out_of_range.cpp',
  'compile_fail/axis_out_of_range_pad.cpp',
  'compile_fail/axis_out_of_range_view.cpp',
  'compile_fail/axis_twice.cpp',
  'compile_fail/axis_twice_permute.cpp',
  'compile_fail/bits_of_float.cpp',
  'compile_fail/complex_extreme.cpp',
  'compile_fail/complex_ordering.cpp',
  'compile_fail/complex_to_real.cpp',
  'compile_fail/concat_extents.cpp',
  'compile_fail/concat_ranks.cpp',
  'compile_fail/element_of_gpu.cpp',
  'compile_fail/extents_assignment.cpp',
  'compile_fail/extents_name_and_number.cpp',
  'compile_fail/extents_names.cpp',
  'compile_fail/extents_operator.cpp',
  'compile_fail/extents_reduction.cpp',
  'compile_fail/extents_view.cpp',
  'compile_fail/float_to_integer.cpp',
  'compile_fail/floating_element.cpp',
  'compile_fail/floating_indices.cpp',
  'compile_fail/floating_indices_scatter.cpp',
  'compile_fail/floating_subscript.cpp',
  'compile_fail/full_value.cpp',
  'compile_fail/gpu_without_nvcc.cpp',
  'compile_fail/gradient_complex.cpp',
  'compile_fail/gradient_lost.cpp',
  'compile_fail/gradient_missing.cpp',
  'compile_fail/integer_to_bool.cpp',
  'compile_fail/launch_const_tensor.cu',
  'compile_fail/launch_cpu_tensor.cu',
  'compile_fail/launch_wrong_count.cu',
  'compile_fail/launch_wrong_type.cu',
  'compile_fail/matmul_extents.cpp',
  'compile_fail/matmul_mixed.cpp',
  'compile_fail/matmul_of_integers.cpp',
  'compile_fail/matmul_of_scalar.cpp',
  'compile_fail/matmul_result_extents.cpp',
  'compile_fail/mixed_assignment.cpp',
  'compile_fail/mixed_operands.cpp',
  'compile_fail/mixed_random.cpp',
  'compile_fail/named_view.cpp',
  'compile_fail/newer_architecture.cu',
  'compile_fail/pad_value.cpp',
  'compile_fail/random_type.cpp',
  'compile_fail/rank_too_high.cpp',
  'compile_fail/rank_zero_value.cpp',
  'compile_fail/read_only_broadcast.cpp',
  'compile_fail/read_only_scatter.cpp',
  'compile_fail/read_only_tensor.cpp',
  'compile_fail/read_only_view.cpp',
  'compile_fail/read_only_windows.cpp',
  'compile_fail/solve_not_square.cpp',
  'compile_fail/sort_complex.cpp',
  'compile_fail/unmarked_functor.cu',
  'compile_fail/unmarked_reducer.cu',
]

catch2_dep = dependency('catch2-with-main', version: '>=3.3', include_type: 'system', required: false)
if not catch2_dep.found()  # Perhaps only pkg-config is missing.
  catch2_dep = declare_dependency(
    dependencies: [cpp.find_library('Catch2Main', kwargs: optional), cpp.find_library('Catch2', kwargs: optional)],
  )
endif

sh = find_program('sh')
python = find_program('python3')
python_with = {}  # For each module, the interpreter, or a disabler if the module is missing.
foreach module : ['numpy', 'ml_dtypes', 'safetensors']
  probe = f'import importlib.util, sys; sys.exit(not importlib.util.find_spec("@module@"))'
  found = run_command(python, '-c', probe, check: get_option('tests').enabled()).returncode() == 0
  python_with += {module: found ? python : disabler()}
endforeach

catch2_tap = files('../tools/catch2_tap.py')
timeout = 1200

# Tests in the suite `tier2` run only with `tools/dev test --all`.
tier2 = ['tier2']
gpu_tier = have_gpu ? [] : tier2

# Tests start in order of priority, and one that is not parallel waits for all before it. Tests that use the GPU keep the
# default priority, 0.
long_host_test = {'timeout': timeout, 'priority': 3}
host_test = {'timeout': timeout, 'priority': 2}
barrier_test = {'timeout': timeout, 'priority': 1, 'is_parallel': false}
exclusive_test = {'timeout': timeout, 'priority': -1, 'is_parallel': false}

# Files are compiled in groups, which share the parsing of the headers and many instantiations.
test_includes = include_directories('.')
cpu_build = {
  'include_directories': test_includes,
  'cpp_args': cpu_test_args,
  'override_options': ['unity=on'] + cpu_test_options,
}
gpu_build = {
  'include_directories': test_includes,
  'cuda_args': gpu_test_args,
  'override_options': ['unity=on'] + gpu_test_options,
}
test_build = {'cpu': cpu_build, 'gpu': gpu_build}
test_definitions = {'cpu': compiled['cpu_test'], 'gpu': have_cuda ? compiled['gpu_test'] : {}}
test_tier = {'cpu': [], 'gpu': gpu_tier}

# To detect use after return, GCC 13 moves locals to frames that are not aligned for AVX-512, and its own stores crash.
asan_options = 'allocator_may_return_null=1'
best_isa_asan_options = asan_options + (get_option('all_isas') ? ':detect_stack_use_after_return=0' : '')
test_env = {'ASAN_OPTIONS': best_isa_asan_options}

cpu_tests = executable(
  'cpu_tests',
  both_sources,
  cpu_sources,
  dependencies: [test_definitions['cpu']['core'], catch2_dep],
  kwargs: cpu_build,
)

# cuRAND's host generator needs the toolkit but no GPU.
curand_tests = executable(
  'curand_tests',
  'random/curand.cpp',
  build_rpath: cuda_libdir,
  dependencies: [
    test_definitions['cpu']['core'],
    catch2_dep,
    cpp.find_library('curand', kwargs: in_toolkit),
    declare_dependency(compile_args: '-isystem' + fs.parent(cuda_libdir) / 'include'),
  ],
  kwargs: cpu_build,
)

# The values of WEFT_CPU_ISA, where '' leaves it unset. A limit at the best instruction set would repeat the first run.
isa_limits = {'cpu': 'baseline'}
if get_option('all_isas')
  isa_limits = {'cpu': '', 'cpu_baseline': 'baseline'}
  if host_machine.cpu_family() == 'x86_64' and cpp.get_define('__AVX512VL__', args: '-march=native') != ''
    isa_limits += {'cpu_avx2': 'avx2'}
  endif
endif
foreach name, isa : isa_limits
  env = isa == '' ? test_env : {'WEFT_CPU_ISA': isa, 'ASAN_OPTIONS': asan_options}
  test(name, python, args: [catch2_tap, '--shard', cpu_tests], env: env, protocol: 'tap', kwargs: long_host_test)
  test(name + '_curand', python, args: [catch2_tap, curand_tests], env: env, protocol: 'tap', kwargs: host_test)
endforeach

test('table_is_complete', python, args: files('ops/table/complete.py'), kwargs: host_test)
test('mshadow_is_tested', python, args: files('ops/mshadow.py'), kwargs: host_test)

if have_cuda
  gpu_tests = executable(
    'gpu_tests',
    as_cuda.process(both_sources, preserve_path_from: meson.current_source_dir()),
    gpu_sources,
    dependencies: [test_definitions['gpu']['core'], catch2_dep],
    kwargs: gpu_build,
  )
  # Some cases measure the device's free memory, so no other process may use the GPU. A run on all instruction sets is
  # long enough for it to pay to overlap the host tests, up to `barrier_test`.
  schedule = {'timeout': timeout, 'priority': 4, 'is_parallel': get_option('all_isas')}
  test('gpu', python, args: [catch2_tap, gpu_tests], protocol: 'tap', suite: gpu_tier, kwargs: schedule)
endif

subdir('compile_fail')
subdir('generated')
subdir('programs')
subdir('mock')
subdir('autograd')
subdir('nn')
subdir('linalg')
subdir('io')
subdir('dlpack')
subdir('distributed')
subdir('examples')
subdir('install')
subdir('docs')
subdir('gdb')
subdir('fft')

# A missing dependency disables the tests that need it. Each is reported as one skipped test.
test_requirements = {
  'catch2': catch2_dep,
  'blas': weft_linalg_dep,
  'json': weft_io_dep,
  'dlpack': weft_dlpack_dep,
  'mpi': weft_distributed_dep,
} + python_with
foreach name, requirement : test_requirements + {'zlib': zlib_dep, 'python_headers': python_dep}
  if is_disabler(requirement)
    test(name + '_is_missing', sh, args: ['-c', 'exit 77'], suite: name in test_requirements ? [] : tier2)
  endif
endforeach
foreach name, libraries : {'cublas': cublas_deps, 'nccl': nccl_dep}
  if have_cuda and is_disabler(declare_dependency(dependencies: libraries))
    test(name + '_is_missing', sh, args: ['-c', '[ "$WEFT_REQUIRE_GPU" != 1 ] && exit 77'])
  endif
endforeach
