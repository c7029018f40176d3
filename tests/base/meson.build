test('base', executable('base_test', 'base_test.c', dependencies: compiler_dep), suite: 'unit')
