compiler_sources += files('arena.c', 'compilation.c', 'diag.c', 'diag_render.c', 'map.c', 'name.c', 'source.c', 'text.c')
