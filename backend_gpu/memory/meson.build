backend_sources += files(
  'array_ref.c',
  'destinations.c',
  'facts.c',
  'late_reads.c',
  'placement.c',
  'region.c',
  'reuse.c',
  'shapes.c',
)
