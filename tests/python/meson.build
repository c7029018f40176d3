# name: devices
python_tests = {
  'calls.Values': ['c', 'opencl', 'sim', 'gpu'],
  'calls.Errors': ['c', 'sim', 'gpu'],
  'calls.Threads': ['c'],
  'host.DecimalCommas': ['c', 'sim'],
  'host.LateBuilds': ['sim', 'gpu'],
  'kernels': ['opencl', 'sim', 'gpu'],
  'generators.Distributions': ['c', 'opencl', 'sim', 'gpu'],
  'generators.AgainstCurand': ['c', 'opencl', 'sim', 'gpu'],
  'protocols.WithNumPy': ['c'],
  'protocols.WithTheSimulator': ['sim'],
  'frameworks.PyTorch': ['c', 'gpu'],
  'frameworks.CuPy': ['gpu'],
  'frameworks.Jax': ['c', 'gpu'],
}

# An instrumented extension cannot be loaded into an ordinary Python.
if not has_python_package or get_option('b_sanitize') != 'none'
  test(
    'the Python package',
    find_program('sh'),
    args: ['-c', 'echo "skipped: it needs Python 3.10 with headers, and no sanitizer"; exit 77'],
    suite: 'programs',
  )
  subdir_done()
endif

package_parent = meson.project_build_root() / 'python'
python_environment = quick_compilers + {'PYTHONDONTWRITEBYTECODE': '1'}
suite_of_device = {'c': 'programs', 'opencl': 'opencl', 'sim': 'sim', 'gpu': 'cuda'}
foreach name, devices : python_tests
  foreach device : devices
    is_slow = name.startswith('generators') and device == 'opencl'
    test(
      'Python @0@ on @1@'.format(name, device),
      python,
      args: [files('run.py'), package_parent, device, name],
      env: python_environment,
      depends: [python_package, simulator_lib],
      suite: is_slow ? 'long' : suite_of_device[device],
      timeout: 300,
    )
  endforeach
endforeach

with_package = environment(python_environment)
with_package.prepend('PYTHONPATH', package_parent)
foreach backend, suite : {'opencl': 'opencl', 'cuda': 'sim'}
  test(
    'the Python embedding example on ' + backend,
    run_chain_example,
    args: [arrc, backend, python.full_path(), meson.project_source_root() / 'examples/embedding/chain.py'],
    env: with_package,
    depends: python_package,
    suite: suite,
    timeout: 120,
  )
endforeach

foreach way : ['folder', 'wheel', 'git']
  test(
    'pip install from a ' + way,
    find_program('install.sh'),
    args: [python.full_path(), meson.project_source_root(), way],
    suite: 'long',
    timeout: 1800,
  )
endforeach
