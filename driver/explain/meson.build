command_sources += files(
  'command_explain.c',
  'formula.c',
  'html.c',
  'kernel.c',
  'measures.c',
  'notes.c',
  'phrases.c',
  'steps.c',
  'text.c',
)
foreach part, file : {'style': 'page.css', 'script': 'page.js'}
  command_sources += custom_target(
    'explain_page_' + part,
    input: file,
    output: 'explain_page_' + part + '.c',
    command: [embed, '@OUTPUT@', 'explain_page_' + part, '@INPUT@'],
  )
endforeach
