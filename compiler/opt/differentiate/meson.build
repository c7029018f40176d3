compiler_sources += files(
  'adjoint.c',
  'differentiate.c',
  'forward.c',
  'linear.c',
  'prepare.c',
  'prepare_accumulators.c',
  'reverse.c',
  'reverse_loop.c',
  'reverse_par.c',
  'rewrite.c',
  'rules.c',
)
