project(
  'arrc',
  'c',
  version: '0.1.0',
  license: 'ISC',
  meson_version: '>=1.0.0',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=release', 'pkgconfig.relocatable=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_POSIX_C_SOURCE=200809L',
  '-Wshadow',
  '-Wvla',
  '-Wstrict-prototypes',
  # Folding must round as generated code does under --fp=strict.
  '-ffp-contract=off',
  language: 'c',
)

root_include = include_directories('.')
libm = cc.find_library('m', required: false)
libdl = cc.find_library('dl', required: false)
threads = dependency('threads')

subdir('tools')
subdir('rts_include')
subdir('compiler')
subdir('backend_gpu')
subdir('runtime')
subdir('simulator')
subdir('driver')
subdir('libarrc')

# Declared here so that it lands at the top of the build folder.
arrc = executable(
  'arrc',
  'driver/command/main.c',
  c_args: driver_arguments,
  dependencies: driver_dep,
  # For dlopen to find the simulator; a sanitizer's dlopen reads only the older kind of path.
  build_rpath: '$ORIGIN/simulator',
  install_rpath: '$ORIGIN' / libdir_from_bindir,
  link_args: '-Wl,--disable-new-dtags',
  install: true,
)

is_wheel = get_option('wheel')
subdir('python')
if not is_wheel
  subdir('packaging')
  subdir('tests')
endif
