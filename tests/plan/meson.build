test(
  'the interpreter and the plan checker',
  executable('checkers_test', 'checkers_test.c', dependencies: backend_dep),
  suite: 'unit',
)

random_nests = find_program('random_nests.py')
on_devices = ['--backend=cuda --device=sim', '--backend=opencl']
test('random nests', random_nests, args: [arrc, '0', '300'], suite: 'programs', timeout: 300)
test('more random nests', random_nests, args: [arrc, '300', '5000'], suite: 'long', timeout: 3600)
test(
  'random nests on devices',
  random_nests,
  args: [arrc, '0', '200', on_devices],
  env: {'ARR_SCHEDULE': 'gpu'},
  suite: 'long',
  timeout: 3600,
)

test('costs of planned loops', find_program('counts.py'), args: arrc, suite: 'sim', timeout: 300)
