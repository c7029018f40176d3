compiler_sources = []
foreach part : ['base', 'syntax', 'check', 'prelude', 'elaborate', 'core', 'opt', 'opt/differentiate']
  subdir(part)
endforeach

compiler_lib = static_library('compiler', compiler_sources, include_directories: root_include)
compiler_dep = declare_dependency(
  link_with: compiler_lib,
  include_directories: root_include,
  dependencies: libm,
)
