quick_compilers = {'CFLAGS': '-O0', 'POCL_WORK_GROUP_SPECIALIZATION': '0'}

test(
  'kernel signatures',
  executable('signature_test', 'signature_test.c', dependencies: driver_dep),
  suite: 'unit',
)
test(
  'libarrc exports',
  find_program('exports.sh'),
  args: [files('../../libarrc/arrc.h'), libarrc_static, libarrc_shared],
  suite: 'unit',
)

api_test = executable(
  'api_test',
  'api_test.c',
  include_directories: root_include,
  dependencies: libarrc_dep,
)
# With the static library, so that each is run.
endurance_test = executable(
  'endurance_test',
  'endurance_test.c',
  include_directories: root_include,
  link_with: libarrc_static,
  dependencies: libarrc_needs,
)
foreach device, suite : {'c': 'programs', 'opencl': 'opencl', 'sim': 'sim'}
  test(
    'libarrc on ' + device,
    api_test,
    args: device,
    env: quick_compilers + {'ASAN_OPTIONS': 'allocator_may_return_null=1'},
    depends: simulator_lib,
    suite: suite,
    timeout: 120,
  )
  test(
    'libarrc in threads and loops on ' + device,
    endurance_test,
    args: device,
    env: quick_compilers + {'ARR_SIMULATOR': simulator_lib.full_path()},
    depends: simulator_lib,
    suite: device == 'opencl' ? 'long' : suite,
    timeout: 300,
  )
endforeach

test('arrc verify on kernels', find_program('verify.sh'), args: arrc, suite: 'sim', timeout: 120)

run_chain_example = find_program('example.sh')
chain_example = executable('chain', '../../examples/embedding/chain.c', dependencies: libarrc_dep)
foreach backend, suite : {'opencl': 'opencl', 'cuda': 'sim'}
  test(
    'the C embedding example on ' + backend,
    run_chain_example,
    args: [arrc, backend, chain_example.full_path()],
    depends: [chain_example, simulator_lib],
    env: quick_compilers,
    suite: suite,
    timeout: 120,
  )
endforeach
