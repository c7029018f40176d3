backend_sources += files(
  'branch.c',
  'combine.c',
  'function.c',
  'loop.c',
  'polling.c',
  'read_back.c',
  'sequential_par.c',
  'statement.c',
  'storage.c',
  'vector_fold.c',
  'vector_par.c',
)
subdir('kernel')
subdir('rows')
subdir('tiling')
