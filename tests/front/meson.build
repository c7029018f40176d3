front_tests = {
  'golden': ['expected diagnostics', 'golden'],
  'render': ['rendering diagnostics', 'unit'],
  'growth': ['the checker\'s growth', 'unit'],
  'mutation': ['checking damaged programs', 'unit'],
}
foreach name, about : front_tests
  test(
    about[0],
    executable(name + '_test', name + '_test.c', dependencies: compiler_dep),
    args: meson.current_source_dir(),
    suite: about[1],
    timeout: 180,
  )
endforeach
