simulator_harness = declare_dependency(
  link_with: [static_library('harness', 'harness.c', dependencies: runtime_dep), simulator_lib],
  dependencies: runtime_dep,
)

kernel_test = executable('kernel_test', 'kernel_test.c', dependencies: simulator_harness)
foreach folder : ['findings', 'instructions']
  test(
    'simulator ' + folder,
    kernel_test,
    args: folder / '*.cu',
    workdir: meson.current_source_dir(),
    suite: 'sim',
    timeout: 300,
  )
endforeach

test(
  'simulator host',
  executable('host_test', 'host_test.c', dependencies: simulator_harness),
  args: [files('host.cu'), meson.current_build_dir() / 'statistics.json'],
  suite: 'sim',
)
test(
  'simulator loader',
  executable('loader_test', 'loader_test.c', dependencies: simulator_harness),
  suite: 'unit',
)

test('arrc verify', find_program('verify.sh'), args: arrc, suite: 'sim', timeout: 600)

foreach name, suite : {
  'sum': 'sim',
  'scan': 'sim',
  'histogram': 'sim',
  'transpose': 'sim',
  'ordered_reduce': 'sim',
  'locked_histogram': 'sim',
  'filter': 'long',
  'row_sums': 'long',
  'row_scans': 'long',
}
  test(
    'barriers of ' + name,
    find_program('barriers.sh'),
    args: [arrc, files('barriers' / name + '.arr')],
    suite: suite,
    timeout: 600,
  )
endforeach

workloads = meson.project_source_root() / 'bench' / 'workloads'
foreach name : ['dot', 'scan', 'filter', 'histogram', 'transpose', 'rowsums', 'mssp']
  test(
    'verify ' + name,
    arrc,
    args: ['verify', '--skip-without-device', workloads / name + '.arr'],
    suite: 'long',
    timeout: 1200,
  )
endforeach
