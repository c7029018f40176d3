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
