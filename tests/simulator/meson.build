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
