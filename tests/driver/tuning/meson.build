test('tuning text', executable('tuning_text_test', 'text_test.c', dependencies: driver_dep), suite: 'unit')
test(
  'the tuner on modelled times',
  executable('autotune_test', 'autotune_test.c', 'model_server.c', dependencies: driver_dep),
  suite: 'unit',
  timeout: 300,
)
test('the tuning benchmark, judging', find_program('criterion.py'), suite: 'unit')
test('tuning files', find_program('files.sh'), args: arrc, suite: 'sim', timeout: 300)
test('arrc bench and autotune', find_program('tools.sh'), args: arrc, suite: 'programs', timeout: 300)

every_size = executable('every_size_test', 'every_size_test.c', dependencies: driver_dep)
kernel_programs = meson.project_source_root() / 'tests' / 'kernels' / 'patterns'
foreach name, how : {
  'every value of every size class': ['sim', ['classes', files('classes.arr')]],
  'random sizes for every kernel': ['long', ['1', kernel_programs]],
  'every size of every kernel': ['long', ['apart', kernel_programs]],
}
  test(
    name,
    every_size,
    args: [arrc, how[1]],
    env: {'CFLAGS': '-O0', 'ARR_SIMULATOR': simulator_lib.full_path()},
    depends: [simulator_lib, runtime_lib],
    suite: how[0],
    timeout: how[0] == 'long' ? 14400 : 900,
  )
endforeach
