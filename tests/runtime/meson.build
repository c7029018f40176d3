foreach name : ['values', 'cache', 'cuda_declarations', 'opencl_declarations']
  test(
    'runtime ' + name,
    executable(name + '_test', name + '_test.c', dependencies: driver_dep),
    suite: 'unit',
  )
endforeach

sample_program = static_library('sample_program', 'sample_program.c', dependencies: runtime_dep)
test(
  'runtime context',
  executable(
    'context_test',
    ['context_test.c', 'mock_device.c'],
    link_with: sample_program,
    dependencies: runtime_dep,
  ),
  suite: 'unit',
)

device_test = executable(
  'device_test',
  'device_test.c',
  link_with: sample_program,
  dependencies: driver_dep,
)
test('runtime on opencl', device_test, args: 'opencl', suite: 'opencl', timeout: 120)
test('runtime on a gpu', device_test, args: 'cuda', suite: 'cuda', timeout: 120)
test(
  'runtime on the simulator',
  device_test,
  args: ['cuda', 'sim'],
  env: {'ARR_SIMULATOR': meson.project_build_root() / 'simulator' / 'libarrsim.so'},
  suite: 'sim',
  timeout: 120,
)
