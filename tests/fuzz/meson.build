# tests/fuzz/run.sh links the targets with libFuzzer. Any other build replays their seeds.
has_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')

served_program = static_library(
  'served_program',
  custom_target(
    input: 'targets/server.arr',
    output: 'served_program.c',
    command: [arrc, '--backend=c', '--emit=c', '@INPUT@'],
    capture: true,
  ),
  c_args: ['-w', '-Dmain=served_main', '-Darr_main=serve_commands'],
)
fuzz_support = static_library('fuzz_support', 'compiling.c', 'data.c', include_directories: root_include)
fuzz_main = static_library(
  'fuzz_main',
  ['fuzz.c'] + (has_libfuzzer ? [] : ['replay.c']),
  include_directories: root_include,
)

fuzz_needs = {
  'syntax': compiler_dep,
  'source': compiler_dep,
  'imp': backend_dep,
  'values': [],
  'npy': [],
  'csv': [],
  'tuning': driver_dep,
  'ptx': [],
  'signature': driver_dep,
  'server': declare_dependency(link_with: served_program),
  'test_block': driver_dep,
  'json': driver_dep,
}
foreach name, needs : fuzz_needs
  target = executable(
    'fuzz_' + name,
    'targets' / name + '.c',
    objects: name == 'ptx' ? simulator_lib.extract_all_objects(recursive: false) : [],
    link_whole: fuzz_main,
    link_with: fuzz_support,
    link_args: has_libfuzzer ? '-fsanitize=fuzzer' : [],
    dependencies: [needs, runtime_dep],
  )
  test('seeds of the @0@ fuzzer'.format(name), find_program('seeds.sh'), args: [name, target], suite: 'unit', timeout: 300)
endforeach
