test('syntax', executable('syntax_test', 'syntax_test.c', dependencies: compiler_dep), suite: 'unit')
