# Every program with a test block, on every backend, through arrc test. Folders are found when
# meson is configured, and programs when the tests run.
source_root = meson.project_source_root()
workloads = source_root / 'bench' / 'workloads'
program_folders = {
  'workloads': workloads,
  'polybench': source_root / 'bench' / 'polybench',
  'examples': source_root / 'examples',
}
listing = run_command('ls', '-p', meson.current_source_dir(), check: true).stdout()
foreach name : listing.split()
  if name.endswith('/')
    program_folders += {name.strip('/'): meson.current_source_dir() / name}
  endif
endforeach

on_opencl = ['--backend=opencl', '--skip-without-device']
on_cuda = ['--backend=cuda', '--skip-without-device']
# These take little data, so the time goes to compilers; the long suite leaves those as they are.
quick_builds = {'CFLAGS': '-O0', 'POCL_WORK_GROUP_SPECIALIZATION': '0'}
gpu_schedule = {'ARR_SCHEDULE': 'gpu'}

# name: [suite, arguments, environment]
ways = {
  'the interpreter': ['programs', ['--backend=interpreter'], {}],
  'the interpreter, planned': ['programs', ['--backend=interpreter', '--plan=cuda'], {}],
  'c': ['programs', ['--backend=c'], quick_builds],
  'opencl': ['opencl', on_opencl, quick_builds],
  'opencl with gpu sizes': ['opencl', on_opencl, quick_builds + gpu_schedule],
  'the simulator': ['sim', on_cuda + ['--device=sim'], quick_builds],
  'a gpu': ['cuda', on_cuda, quick_builds],
}
# PoCL takes up to seconds over each kernel, so the other folders are left to the long suite.
quick_on_pocl = {
  'opencl': ['workloads', 'polybench', 'examples', 'cases', 'language', 'memory'],
  'opencl with gpu sizes': ['workloads', 'examples'],
}
foreach way, how : ways
  foreach name, folder : program_folders
    is_slow = way in quick_on_pocl and name not in quick_on_pocl[way]
    test(
      '@0@ on @1@'.format(name, way),
      arrc,
      args: ['test', '--runs=2', how[1], folder],
      env: how[2],
      suite: is_slow ? 'long' : how[0],
      timeout: 1200,
    )
  endforeach
endforeach

with_oclgrind = find_program('with_oclgrind.sh')
foreach schedule : ['cpu', 'gpu']
  test(
    'workloads under oclgrind with @0@ sizes'.format(schedule),
    with_oclgrind,
    args: [arrc, 'test', '--backend=opencl', '--device=Oclgrind', '--forbid-stderr', workloads],
    env: quick_builds + {'ARR_SCHEDULE': schedule},
    suite: 'opencl',
    timeout: 600,
  )
endforeach

# At full size, each against plain C; dot is left to long_sums.arr, which says why.
comparable = []
foreach name : [
  'argmax', 'bfs', 'blackscholes', 'filter', 'histogram', 'kmeans', 'mandelbrot', 'matmul', 'mssp',
  'nbody', 'radix_sort', 'rowsums', 'saxpy', 'scan', 'segscan', 'softmax', 'spmv', 'stencil',
  'transpose',
]
  comparable += workloads / name + '.arr'
endforeach
full_size = ['test', '--tag=cpu', '--fp=strict', '--runs=3', '--compare=c']
full_size += comparable + files('../long_sums.arr')
foreach way, how : {
  'opencl': [on_opencl, {}],
  'opencl with gpu sizes': [on_opencl, gpu_schedule],
  'a gpu': [on_cuda, {}],
}
  test(
    'full-size workloads on ' + way,
    arrc,
    args: full_size + how[0],
    env: how[1],
    suite: 'long',
    timeout: 3600,
  )
endforeach
test(
  'long sums on c',
  arrc,
  args: ['test', '--backend=c', '--tag=cpu', files('../long_sums.arr')],
  suite: 'long',
)
test(
  'programs on c, optimised',
  arrc,
  args: ['test', '--backend=c', meson.current_source_dir(), workloads],
  suite: 'long',
  timeout: 3600,
)

test(
  'workloads as machine code for sm_90',
  executable('cubin_test', 'cubin_test.c', dependencies: driver_dep),
  args: comparable + [workloads / 'dot.arr', files('../kernels/streams.arr', '../kernels/tiled.arr')],
  suite: 'sim',
  timeout: 600,
)
