command_sources += files(
  'command_verify.c',
  'family.c',
  'kernel.c',
  'plan.c',
  'sample.c',
  'trial.c',
)
