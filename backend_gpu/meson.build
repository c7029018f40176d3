backend_sources = []
foreach part : ['imp', 'plan', 'memory', 'lower', 'emit']
  subdir(part)
endforeach

backend_lib = static_library('backend', backend_sources, dependencies: compiler_dep)
backend_dep = declare_dependency(link_with: backend_lib, dependencies: compiler_dep)
