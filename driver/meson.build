# An installed arrc finds its runtime and simulator from its own path.
libdir_from_bindir = '.'
foreach _ : get_option('bindir').split('/')
  libdir_from_bindir = libdir_from_bindir / '..'
endforeach
libdir_from_bindir = libdir_from_bindir / get_option('libdir')

# What a program must be built with, to link with a runtime that is instrumented.
runtime_flags = []
if get_option('b_coverage')
  # With gcc the program itself gets no counters, which would make each build of it differ.
  runtime_flags += cc.get_id() == 'gcc' ? ['-Wl,-u,__gcov_init,-u,__gcov_merge_add', '-lgcov'] : ['--coverage']
endif
if get_option('b_sanitize') != 'none'
  runtime_flags += ['-fsanitize=' + get_option('b_sanitize'), '-fno-sanitize-recover=all']
endif

driver_arguments = [
  '-DARRC_VERSION="@0@"'.format(meson.project_version()),
  '-DARRC_DEBUG_BUILD=@0@'.format(get_option('buildtype') == 'debug' ? 1 : 0),
  '-DARRC_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
  '-DARRC_RUNTIME_FLAGS="@0@"'.format(' '.join(runtime_flags)),
]

# What libarrc shares with the command. It prints nothing.
driver_needs = [backend_dep, runtime_dep, runtime_text_dep]
driver_lib = static_library(
  'driver',
  files(
    'devices.c',
    'paths.c',
    'pipeline.c',
    'process.c',
    'size_table.c',
    'statistics.c',
    'toolchain.c',
  ),
  c_args: driver_arguments,
  dependencies: driver_needs,
)

command_sources = []
foreach part : ['command', 'test', 'timing', 'verify', 'explain']
  subdir(part)
endforeach
command_lib = static_library(
  'command',
  command_sources,
  c_args: driver_arguments,
  dependencies: driver_needs,
)
driver_dep = declare_dependency(link_with: [command_lib, driver_lib], dependencies: driver_needs)
