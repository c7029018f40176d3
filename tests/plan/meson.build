test(
  'the interpreter and the plan checker',
  executable('checkers_test', 'checkers_test.c', dependencies: backend_dep),
  suite: 'unit',
)
