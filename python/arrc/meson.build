# The build folder gets a package that can be imported, and a wheel gets the same files.
fs = import('fs')
package_folder = python.get_install_dir() / 'arrc'

python_package = []
foreach name : [
  '__init__.py',
  '__main__.py',
  '_array.py',
  '_context.py',
  '_elements.py',
  '_errors.py',
  '_foreign.py',
  '_module.py',
  '_native.pyi',
  '_libraries.py',
  '_random.py',
  '_values.py',
  'py.typed',
]
  python_package += fs.copyfile(name)
  if is_wheel
    python.install_sources(name, subdir: 'arrc')
  endif
endforeach

python_package += python.extension_module(
  '_native',
  files('../native/dlpack.c', '../native/modules.c', '../native/native.c'),
  libarrc_object,
  include_directories: root_include,
  dependencies: [python_dep.as_system(), libarrc_needs],
  # For dlopen to find the simulator; an installed package loads its own by path.
  build_rpath: is_wheel ? '' : '$ORIGIN/../../simulator',
  subdir: 'arrc',
  install: is_wheel,
  install_tag: 'python-runtime',
)

# The command and its companions lie as in a build folder, which is one of the ways it knows.
if is_wheel
  foreach folder, product : {'': arrc, 'runtime': runtime_lib, 'simulator': simulator_lib}
    custom_target(
      input: product,
      output: fs.name(product.full_path()),
      command: ['cp', '@INPUT@', '@OUTPUT@'],
      install: true,
      install_dir: package_folder / 'bin' / folder,
      install_tag: 'python-runtime',
    )
  endforeach
endif
