gdb = find_program('gdb', required: get_option('tests').enabled())
if gdb.found()
  program = executable(
    'gdb_variables',
    'variables.cpp',
    cpp_args: baseline_only,
    dependencies: test_definitions['cpu']['core'],
    override_options: ['optimization=0', 'debug=true'],
  )
  test('gdb_printers', python, args: [files('printers.py'), gdb.full_path(), program], kwargs: host_test)
else
  test('gdb_is_missing', sh, args: ['-c', 'exit 77'])
endif
