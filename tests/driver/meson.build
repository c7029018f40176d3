test(
  'test blocks',
  executable('test_block_test', 'test_block_test.c', dependencies: driver_dep),
  suite: 'unit',
)

# Each drives arrc as a user would.
foreach name, suite : {
  'compile': 'programs',
  'csv': 'programs',
  'data_files': 'programs',
  'dataset': 'programs',
  'executable': 'programs',
  'failures': 'programs',
  'limits': 'programs',
  'locale': 'programs',
  'run': 'programs',
  'source_text': 'programs',
  'server': 'programs',
  'test': 'programs',
  'untidy_values': 'programs',
  'traces': 'programs',
  'devices': 'opencl',
  'explain': 'sim',
  'simulated': 'sim',
  'tables': 'sim',
}
  test('arrc ' + name, find_program(name + '.sh'), args: arrc, suite: suite, timeout: 300)
endforeach

foreach backend, suite : {'interpreter': 'programs', 'c': 'programs', 'cuda': 'sim', 'opencl': 'opencl'}
  test(
    'arrc exhausted on ' + backend,
    find_program('exhausted.sh'),
    args: [arrc, backend],
    suite: suite,
    timeout: 300,
  )
endforeach

test('NumPy reads and writes our files', find_program('npy.py'), args: arrc, suite: 'programs', timeout: 120)

test(
  'arrc installed',
  find_program('installed.sh'),
  args: [arrc, find_program('meson').full_path(), meson.project_build_root()],
  suite: 'sim',
  timeout: 120,
)

subdir('tuning')
foreach how, what : {'archive': 'an archive', 'clone': 'a clone'}
  test(
    'arrc installed from ' + what,
    find_program('from_source.sh'),
    args: [arrc, find_program('meson').full_path(), meson.project_source_root(), how],
    suite: 'long',
    timeout: 1200,
  )
endforeach
