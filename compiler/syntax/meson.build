compiler_sources += files(
  'lexer.c',
  'literal.c',
  'parse.c',
  'parse_declaration.c',
  'parse_expression.c',
  'parse_pattern.c',
  'parse_table.c',
  'parse_type.c',
  'parser.c',
)
