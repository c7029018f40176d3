# Each pattern's program at sizes around its tiles' edges, twice in each process. The small setting
# makes those sizes span many tiles and blocks, and takes the versions meant for large inputs.
patterns = meson.current_source_dir() / 'patterns'
small = [
  '--pass-option=--default-thread-block-size=32',
  '--pass-option=--default-num-thread-blocks=5',
  '--pass-option=--default-threshold=1',
]
large = ['--pass-option=--default-thread-block-size=1024', '--pass-option=--default-threshold=1']
simulated = ['--backend=cuda', '--device=sim', '--skip-without-device']
opencl = ['--backend=opencl', '--skip-without-device']
on_a_gpu = ['--backend=cuda', '--skip-without-device']
quick = {'CFLAGS': '-O0', 'POCL_WORK_GROUP_SPECIALIZATION': '0'}
as_gpu = quick + {'ARR_SCHEDULE': 'gpu'}

# name: [suite, arguments, environment]
foreach way, how : {
  'the simulator': ['sim', simulated, quick],
  'the simulator with small blocks': ['sim', simulated + small, quick + {'ARR_SIM_SEED': '2'}],
  'the simulator with large blocks': ['long', simulated + large, quick + {'ARR_SIM_SEED': '1'}],
  'opencl': ['opencl', opencl, quick],
  'opencl with small blocks': ['long', opencl + small, as_gpu],
  'opencl with gpu sizes': ['long', opencl, as_gpu],
  'opencl with large blocks': ['long', opencl + large, as_gpu],
  'a gpu': ['cuda', on_a_gpu, quick],
}
  test(
    'kernel patterns on ' + way,
    arrc,
    args: ['test', '--runs=2', how[1], patterns],
    env: how[2],
    suite: how[0],
    timeout: 1200,
  )
endforeach

on_oclgrind = ['--backend=opencl', '--device=Oclgrind', '--forbid-stderr', '--exclude=subword']
test(
  'kernel patterns under oclgrind',
  find_program('../programs/with_oclgrind.sh'),
  args: [arrc, 'test', on_oclgrind, small, patterns],
  env: as_gpu,
  suite: 'long',
  timeout: 3600,
)

test(
  'nests beyond 2^31 items',
  arrc,
  args: ['test', opencl, '--exclude=blocks', files('large_nests.arr')],
  suite: 'long',
  timeout: 1200,
)
test(
  'nests beyond 65,535 blocks',
  arrc,
  args: ['test', simulated, small, '--exclude=items', files('large_nests.arr')],
  suite: 'long',
  timeout: 1200,
)
test('counters of nests', find_program('nests.sh'), args: arrc, suite: 'sim', timeout: 600)
test('counters of streams', find_program('streams.sh'), args: arrc, suite: 'sim', timeout: 600)
test('kernel counters', find_program('counters.sh'), args: arrc, suite: 'sim', timeout: 300)
test('counters of tiles', find_program('tiling.sh'), args: arrc, suite: 'sim', timeout: 300)
test(
  'math functions in lanes',
  arrc,
  args: ['test', opencl, files('lane_math.arr')],
  env: quick,
  suite: 'opencl',
  timeout: 300,
)

# name: [suite, program, arguments]
foreach name, how : {
  'more than 2^31 items on opencl': ['opencl', 'many_items.arr', opencl],
  'more than 2^31 items on a gpu': ['cuda', 'many_items.arr', on_a_gpu],
  'more than 2^31 elements on opencl': ['long', 'huge_arrays.arr', opencl],
  'more than 2^31 elements on a gpu': ['cuda', 'huge_arrays.arr', on_a_gpu],
}
  test(
    name,
    arrc,
    args: ['test', '--timeout=600', how[2], files(how[1])],
    env: quick,
    suite: how[0],
    timeout: 1800,
  )
endforeach

test(
  'a loop of small steps on opencl with gpu sizes',
  arrc,
  args: ['test', opencl, files('looped_ranks.arr')],
  env: as_gpu,
  suite: 'opencl',
  timeout: 300,
)
