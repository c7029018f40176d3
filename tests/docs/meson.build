no_bytecode = {'PYTHONDONTWRITEBYTECODE': '1'}
test('the manual\'s names and links', find_program('references.py'), args: arrc, env: no_bytecode, suite: 'golden')
test(
  'the manual\'s examples',
  has_python_package ? python : find_program('python3'),
  args: [files('examples.py'), find_program('meson').full_path(), meson.project_build_root()],
  env: no_bytecode,
  suite: 'sim',
  timeout: 900,
)
