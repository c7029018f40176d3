foreach area : ['base', 'syntax', 'elaborate', 'front', 'core', 'plan', 'imp', 'runtime', 'simulator', 'driver', 'kernels', 'memory', 'programs', 'library', 'libarrc', 'python', 'random', 'fuzz', 'bench', 'docs']
  subdir(area)
endforeach

# Tests keep compiled code in the build folder, and have arrc check each of its passes.
test_environment = {
  'ARR_CACHE_DIR': meson.project_build_root() / 'cache' / 'arrc',
  'POCL_CACHE_DIR': meson.project_build_root() / 'cache' / 'pocl',
  'ARRC_VERIFY': '1',
}
add_test_setup('usual', env: test_environment, exclude_suites: 'long', is_default: true)
add_test_setup('long', env: test_environment)
