backend_sources += files(
  'branch.c',
  'combine.c',
  'function.c',
  'loop.c',
  'sequential_par.c',
  'statement.c',
  'storage.c',
)
