# What is installed beside the programs and libraries. Nothing here holds an absolute path, so the
# installed tree can be moved.
datadir = get_option('datadir')

install_headers('../rts_include/runtime.h', '../simulator/arrsim.h', subdir: 'arrc')
install_subdir('../docs', install_dir: datadir / 'doc' / 'arrc', strip_directory: true, install_tag: 'doc')

import('pkgconfig').generate(
  name: 'arrc',
  description: 'A compiler from a functional array language to CUDA, OpenCL and C',
  requires: 'libarrc',
  libraries: ['-lm', '-ldl', '-pthread'],
  variables: {
    'arrc': '${prefix}' / get_option('bindir') / 'arrc',
    'simulator': '${prefix}' / get_option('libdir') / 'libarrsim.so',
  },
)

cmake_folder = datadir / 'cmake' / 'arrc'
prefix_from_here = '.'
foreach _ : cmake_folder.split('/')
  prefix_from_here = prefix_from_here / '..'
endforeach
foreach name : ['arrc-config.cmake', 'arrc-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'version': meson.project_version(),
      'prefix_from_here': prefix_from_here,
      'bindir': get_option('bindir'),
      'libdir': get_option('libdir'),
      'includedir': get_option('includedir'),
    },
    install_dir: cmake_folder,
    install_tag: 'devel',
  )
endforeach

# file: [arrc's argument, where it goes]
described_by_arrc = {
  'arrc.1': ['--manual', get_option('mandir') / 'man1'],
  'arrc': ['--completion=bash', datadir / 'bash-completion' / 'completions'],
  '_arrc': ['--completion=zsh', datadir / 'zsh' / 'site-functions'],
  'arrc.fish': ['--completion=fish', datadir / 'fish' / 'vendor_completions.d'],
}
foreach file, how : meson.can_run_host_binaries() ? described_by_arrc : {}
  custom_target(
    'installed ' + file,
    output: file,
    command: [arrc, how[0]],
    capture: true,
    install: true,
    install_dir: how[1],
    install_tag: 'man',
  )
endforeach
