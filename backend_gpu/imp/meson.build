backend_sources += files(
  'builder.c',
  'dead_code.c',
  'expressions.c',
  'finish.c',
  'temporaries.c',
  'visit.c',
)
