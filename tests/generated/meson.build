# A quick run of random statements; docs/development.md has the long one. run.py compiles its own copy of the
# definitions, because they must see the harness's WEFT_SCHEDULE.
compilers = {'cpu': [cpp.cmd_array(), '-O1', '-fopenmp', '-fsanitize=undefined', '-fno-sanitize-recover']}
if have_cuda
  compilers += {'gpu': [meson.get_compiler('cuda').cmd_array(), ptx_only ? [] : '-O1', quick_cuda_args]}
endif
foreach device, compiler : compilers
  test(
    'generated_' + device,
    python_with['numpy'],
    args: ['-B', files('run.py'), '--statements', '10', '--compiler', ' '.join(compiler)],
    suite: ['generated'] + tier2,
    kwargs: device == 'cpu' ? long_host_test : {'timeout': timeout},
  )
endforeach
