ffi = dependency('libffi', required: false)

runtime_functions = custom_target(
  input: '../rts_include/runtime.h',
  output: 'runtime_functions.h',
  command: [list_functions, '@OUTPUT@', '@INPUT@'],
)

# With its own names still visible, for the command and the unit tests.
embedding_lib = static_library(
  'embedding',
  files(
    'arguments.c',
    'array.c',
    'call.c',
    'context.c',
    'error.c',
    'generator.c',
    'host_call.c',
    'kernel/axes.c',
    'kernel/cuda_prologue.c',
    'kernel/device_text.c',
    'kernel/launch.c',
    'kernel/load.c',
    'kernel/signature.c',
    'kernel/tokens.c',
    'kernel/tune.c',
    'module.c',
    'program.c',
    'program_text.c',
  ),
  runtime_functions,
  c_args: driver_arguments + (ffi.found() ? ['-DARRC_HAS_FFI'] : []),
  include_directories: root_include,
  dependencies: ffi,
)
driver_dep = declare_dependency(link_with: embedding_lib, dependencies: [driver_dep, ffi])

# One object, in which only the names of arrc.h are left to clash with an application's.
joined_object = custom_target(
  output: 'joined.o',
  command: [
    cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@',
    '-Wl,--whole-archive', embedding_lib, '-Wl,--no-whole-archive',
    '-Wl,--start-group', driver_lib, backend_lib, compiler_lib, runtime_lib, runtime_text_lib,
    '-Wl,--end-group',
  ],
)
libarrc_object = custom_target(
  input: joined_object,
  output: 'libarrc.o',
  command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=arrc_*', '@INPUT@', '@OUTPUT@'],
)

libarrc_needs = [ffi, libdl, libm, threads]
libarrc_static = static_library(
  'arrc',
  libarrc_object,
  link_language: 'c',
  dependencies: libarrc_needs,
  install: true,
)
libarrc_shared = shared_library(
  'arrc',
  libarrc_object,
  link_language: 'c',
  dependencies: libarrc_needs,
  soversion: 0,
  # For dlopen to find the simulator.
  build_rpath: '$ORIGIN/../simulator',
  install_rpath: '$ORIGIN',
  install: true,
)
install_headers('arrc.h')
import('pkgconfig').generate(
  libarrc_shared,
  name: 'libarrc',
  filebase: 'libarrc',
  libraries_private: (ffi.found() ? ['-lffi'] : []) + ['-lm', '-ldl', '-pthread'],
  description: 'Compiles arr, CUDA C and OpenCL C at run time',
)
libarrc_dep = declare_dependency(link_with: libarrc_shared, include_directories: '.')
