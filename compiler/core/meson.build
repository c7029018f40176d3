compiler_sources += files(
  'build_array.c',
  'builder.c',
  'clone.c',
  'core.c',
  'fold.c',
  'interpret.c',
  'interpret_heap.c',
  'prim.c',
  'prim_eval.c',
  'print.c',
  'visit.c',
)
