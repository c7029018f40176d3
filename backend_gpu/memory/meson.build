backend_sources += files(
  'array_ref.c',
  'destinations.c',
  'facts.c',
  'placement.c',
  'region.c',
  'reuse.c',
  'shapes.c',
)
