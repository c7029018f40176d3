compiler_sources += files('arena.c', 'compilation.c', 'diag.c', 'map.c', 'name.c', 'source.c', 'text.c')
