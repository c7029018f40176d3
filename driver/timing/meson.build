command_sources += files(
  'autotune_progress.c',
  'autotune_race.c',
  'autotune_run.c',
  'autotune_sizes.c',
  'autotune_thresholds.c',
  'bench_record.c',
  'command_autotune.c',
  'command_bench.c',
  'timed_options.c',
  'timed_program.c',
)
