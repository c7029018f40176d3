imp_tests = {}
foreach name : ['prim', 'text', 'operations', 'atomics']
  imp_tests += {
    name: executable(name + '_test', name + '_test.c', 'generated.c', dependencies: backend_dep),
  }
endforeach

test('primitive operations', imp_tests['prim'], suite: 'unit')
test(
  'imp text',
  imp_tests['text'],
  args: files('rejections.txt', 'finishing.txt', 'programs/kernels.imp'),
  suite: 'unit',
  timeout: 300,
)
test('emitted text', find_program('emitted.sh'), args: arrc, suite: 'golden', timeout: 300)

# device: [suite, the arguments of arrc test]
imp_devices = {
  'c': ['programs', ['--backend=c']],
  'opencl': ['opencl', ['--backend=opencl', '--skip-without-device']],
  'sim': ['sim', ['--backend=cuda', '--skip-without-device', '--device=sim']],
  'cuda': ['cuda', ['--backend=cuda', '--skip-without-device']],
}
run_generated = find_program('run_generated.sh')
foreach device, how : imp_devices
  on = ' on ' + device
  usual = {'suite': how[0], 'timeout': 600}
  programs = meson.current_source_dir() / 'programs'
  test('imp programs' + on, arrc, args: ['test', '--runs=2', how[1], programs], kwargs: usual)
  test('every operation' + on, run_generated, args: [arrc, device, imp_tests['operations']], kwargs: usual)
  if device != 'c'
    test('every atomic' + on, run_generated, args: [arrc, device, imp_tests['atomics']], kwargs: usual)
    test('many arguments' + on, find_program('many_arguments.sh'), args: [arrc, device], kwargs: usual)
  endif
endforeach
test(
  'every operation in lanes',
  run_generated,
  args: [arrc, 'lanes', imp_tests['operations']],
  suite: 'long',
  timeout: 600,
)
test(
  'imp kernels under oclgrind',
  find_program('../programs/with_oclgrind.sh'),
  args: [arrc, 'test', '--backend=opencl', '--device=Oclgrind', '--forbid-stderr', files('programs/kernels.imp')],
  suite: 'opencl',
  timeout: 300,
)
