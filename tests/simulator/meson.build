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
