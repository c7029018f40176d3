test(
  'verify',
  executable('verify_test', 'verify_test.c', dependencies: compiler_dep),
  suite: 'unit',
)

optimise_test = executable(
  'optimise_test',
  'optimise_test.c',
  'random_program.c',
  dependencies: driver_dep,
)
random_programs = meson.current_build_dir() / 'random'
test('optimise', optimise_test, args: random_programs, suite: 'unit', timeout: 300)
test(
  'optimise-long',
  optimise_test,
  args: [random_programs, '1000', '10000'],
  suite: 'long',
  timeout: 3600,
)

test(
  'the cost of reverse mode',
  executable('gradient_cost_test', 'gradient_cost_test.c', dependencies: driver_dep),
  args: files('gradient_costs.arr'),
  suite: 'unit',
)

test('moved checks', find_program('moved_checks.py'), args: arrc, suite: 'programs')
