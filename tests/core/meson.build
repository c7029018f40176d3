test(
  'verify',
  executable('verify_test', 'verify_test.c', dependencies: compiler_dep),
  suite: 'unit',
)

test(
  'the cost of reverse mode',
  executable('gradient_cost_test', 'gradient_cost_test.c', dependencies: driver_dep),
  args: files('gradient_costs.arr'),
  suite: 'unit',
)

test('moved checks', find_program('moved_checks.py'), args: arrc, suite: 'programs')
