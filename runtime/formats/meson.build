executable_sources += files(
  'csv.c',
  'csv_cell.c',
  'csv_header.c',
  'csv_separator.c',
  'csv_table.c',
  'decimal.c',
  'input.c',
  'literal.c',
  'npy.c',
  'output.c',
  'reader.c',
)
