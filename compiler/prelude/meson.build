compiler_sources += files('prelude.c')
foreach part : [
  'intrinsics',
  'functions',
  'arrays',
  'parallel',
  'differentiation',
  'numeric_types',
  'numeric',
]
  compiler_sources += custom_target(
    'prelude_' + part,
    input: part + '.arr',
    output: 'prelude_' + part + '.c',
    command: [embed, '@OUTPUT@', 'prelude_text_' + part, '@INPUT@'],
  )
endforeach

foreach part : ['random', 'sort']
  compiler_sources += custom_target(
    'std_' + part,
    input: '../std' / part + '.arr',
    output: 'std_' + part + '.c',
    command: [embed, '@OUTPUT@', 'std_text_' + part, '@INPUT@'],
  )
endforeach
