test(
  'elaborate',
  executable('elaborate_test', 'elaborate_test.c', dependencies: compiler_dep),
  suite: 'unit',
)
