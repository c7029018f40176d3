test(
  'the interpreter and the plan checker',
  executable('checkers_test', 'checkers_test.c', dependencies: backend_dep),
  suite: 'unit',
)

random_nests = find_program('random_nests.py')
on_devices = ['--backend=cuda --device=sim', '--backend=opencl']
test('random nests', random_nests, args: [arrc, '0', '80'], suite: 'programs', timeout: 300)
test(
  'random nests on c',
  random_nests,
  args: [arrc, '1000', '30', '--backend=c'],
  env: {'CFLAGS': '-O0'},
  suite: 'programs',
  timeout: 600,
)
test('more random nests', random_nests, args: [arrc, '80', '5000'], suite: 'long', timeout: 3600)
test(
  'random nests on devices',
  random_nests,
  args: [arrc, '0', '200', on_devices],
  env: {'ARR_SCHEDULE': 'gpu'},
  suite: 'long',
  timeout: 3600,
)

random_versions = find_program('random_versions.py')
# name: [suite, arguments]
foreach way, how : {
  'on the simulator': ['sim', ['cuda', '0', '12']],
  'on the simulator, at length': ['long', ['cuda', '12', '400']],
  'on opencl': ['long', ['opencl', '0', '60']],
}
  test('random versions ' + way, random_versions, args: [arrc, how[1]], suite: how[0], timeout: 3600)
endforeach
