command_sources += files(
  'command_test.c',
  'server_client.c',
  'test_block.c',
  'test_data.c',
  'test_program.c',
  'test_script.c',
)
