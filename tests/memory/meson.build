costs = find_program('costs.py')
foreach part : ['loops', 'traffic', 'workloads', 'polybench']
  test(
    'memory and waits on the simulator, ' + part,
    costs,
    args: [arrc, part],
    env: {'CFLAGS': '-O0'},
    suite: 'sim',
    timeout: 600,
  )
endforeach

# Small loops would run in one block, and so never reach the host's own loops.
on_the_host = '--default-threshold=4611686018427387904'
quick = {'CFLAGS': '-O0', 'POCL_WORK_GROUP_SPECIALIZATION': '0'}
programs = files('../programs/memory/host_loops.arr', '../programs/memory/in_place.arr')
# way: [suite, options]
foreach way, how : {
  'the simulator': ['sim', ['--backend=cuda', '--device=sim']],
  'opencl': ['opencl', ['--backend=opencl']],
}
  test(
    'host loops on ' + way,
    arrc,
    args: ['test', '--runs=2', '--skip-without-device', how[1], '--pass-option=' + on_the_host, programs],
    env: quick,
    suite: how[0],
    timeout: 600,
  )
endforeach
