backend_sources += files()
