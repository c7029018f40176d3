# meson setup build -Darr_backend=opencl && meson compile -C build && build/sketch out.ppm
project('picture', 'c', default_options: ['c_std=c11', 'warning_level=2'])

arrc = find_program(dependency('arrc').get_variable('arrc'))
picture = custom_target(
  input: 'picture.arr',
  output: ['picture.c', 'picture.h', 'picture.json'],
  depfile: 'picture.d',
  command: [
    [arrc, '--library', '--backend=' + get_option('arr_backend'), '--depfile=@DEPFILE@'],
    ['@INPUT@', '-o', '@OUTDIR@' / 'picture'],
  ],
)

cc = meson.get_compiler('c')
executable(
  'sketch',
  ['main.c', 'ppm.c', picture[0], picture[1]],
  dependencies: [cc.find_library('m'), cc.find_library('dl'), dependency('threads')],
)
