library_devices = {'c': 'programs', 'opencl': 'opencl', 'sim': 'sim', 'cuda': 'cuda'}
foreach device, suite : library_devices
  foreach script, what : {'api.sh': 'a library', 'faults.sh': 'every fault in a library'}
    test(what + ' on ' + device, find_program(script), args: [arrc, device], suite: suite, timeout: 600)
  endforeach
endforeach
test('a library\'s files', find_program('files.sh'), args: [arrc, 'c'], suite: 'programs', timeout: 600)
test(
  'a library under an application\'s settings',
  find_program('hosts.sh'),
  args: [arrc, 'c', find_program('meson').full_path(), meson.project_build_root()],
  suite: 'programs',
  timeout: 600,
)
test('a library\'s kernels', find_program('kernels.sh'), args: [arrc, 'sim'], suite: 'sim', timeout: 600)
test('futhark\'s clients', find_program('clients_test.py'), args: arrc, suite: 'programs', timeout: 600)

foreach device, suite : {'c': 'programs', 'opencl': 'long', 'sim': 'long'}
  test('a library\'s threads on ' + device, find_program('threads.sh'), args: [arrc, device], suite: suite, timeout: 600)
endforeach

# Each example runs in the usual tier on one device, and in the long one on the others.
usual_examples = ['picture opencl address', 'shared_stream sim address', 'heat_mpi c thread']
foreach example : ['picture', 'shared_stream', 'heat_mpi']
  foreach device : ['c', 'opencl', 'sim']
    foreach sanitizer : ['address', 'thread']
      is_usual = ' '.join([example, device, sanitizer]) in usual_examples
      test(
        'the example @0@ on @1@, with the @2@ sanitizer'.format(example, device, sanitizer),
        find_program('examples.sh'),
        args: [arrc, device, find_program('meson').full_path(), meson.project_build_root(), example, sanitizer],
        suite: is_usual ? 'examples' : 'long',
        timeout: 600,
      )
    endforeach
  endforeach
endforeach

# Built here as well as by the scripts, so that the sanitizers and the linter reach them.
foreach name, how : {'demo': ['demo.arr', []], 'faulty': ['faults.arr', ['--tuple-parts']]}
  generated = custom_target(
    input: how[0],
    output: [name + '.c', name + '.h', name + '.json'],
    command: [arrc, '--library', how[1], '--force', '@INPUT@', '-o', '@OUTDIR@' / name],
  )
  built = declare_dependency(
    link_with: static_library(name, generated[0]),
    sources: generated[1],
    include_directories: root_include,
    dependencies: [libm, libdl, threads],
  )
  set_variable(name + '_dep', built)
endforeach
foreach name : ['values', 'context']
  test('library ' + name, executable('library_' + name, name + '_test.c', dependencies: demo_dep), suite: 'unit')
endforeach
wrapped = []
foreach function : ['malloc', 'calloc', 'realloc', 'strdup', 'posix_memalign', 'free', 'dlsym']
  wrapped += '-Wl,--wrap=' + function
endforeach
executable('library_faults', 'faults.c', 'faults_test.c', link_args: wrapped, dependencies: faulty_dep)

# The examples have their own builds; these are for the compiler's warnings and the linter.
example_headers = []
foreach program : ['picture/picture', 'shared_stream/waves', 'shared_stream/meters', 'heat_mpi/heat']
  name = program.split('/')[1]
  example_headers += custom_target(
    input: '../../examples' / program + '.arr',
    output: [name + '.h', name + '.c', name + '.json'],
    command: [arrc, '--library', '--force', '@INPUT@', '-o', '@OUTDIR@' / name],
  )[0]
endforeach
mpi = dependency('mpi', language: 'c', required: false, include_type: 'system')
static_library(
  'examples',
  example_headers,
  files('../../examples/picture/main.c', '../../examples/picture/ppm.c'),
  files('../../examples/shared_stream/main.c', '../../examples/shared_stream/device_c.c'),
  mpi.found() ? files('../../examples/heat_mpi/main.c') : [],
  dependencies: mpi,
)
