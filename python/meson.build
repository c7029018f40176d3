python = import('python').find_installation('python3', pure: false, required: is_wheel)
has_python_package = false
if python.found() and python.language_version().version_compare('>=3.10')
  python_dep = python.dependency(required: is_wheel)
  has_python_package = (python_dep.found()
    and cc.has_header('Python.h', dependencies: python_dep, required: is_wheel))
endif
if has_python_package
  subdir('arrc')
endif
