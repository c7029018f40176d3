backend_sources += files(
  'atomics.c',
  'copies.c',
  'dialect.c',
  'expressions.c',
  'facts.c',
  'functions.c',
  'helpers.c',
  'host.c',
  'kernel.c',
  'pending.c',
  'restrict.c',
  'statements.c',
  'tables.c',
  'writer.c',
)
backend_sources += rts_texts
