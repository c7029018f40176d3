backend_sources += files('array_ref.c', 'facts.c')
