executable_sources += files(
  'arguments.c',
  'executable.c',
  'leaves.c',
  'live_sizes.c',
  'profile_output.c',
  'run_entry.c',
  'server.c',
  'server_values.c',
  'variables.c',
)
