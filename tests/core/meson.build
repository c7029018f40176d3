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

# Results in place exist only once a program is lowered.
lowered = find_program('lowered.sh')
foreach way, how : {'c': ['programs', '40', []], 'cuda': ['sim', '6', ['--device=sim']]}
  test(
    'optimise and lower for ' + way,
    lowered,
    args: [optimise_test, how[1], arrc, '--backend=' + way, how[2]],
    env: {'CFLAGS': '-O0'},
    suite: how[0],
    timeout: 600,
  )
endforeach
