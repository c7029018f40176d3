backend_sources += files(
  'box.c',
  'interior.c',
  'product.c',
  'product_find.c',
  'product_panels.c',
  'product_tiles.c',
  'sample.c',
  'stencil.c',
  'stencil_rows.c',
  'stencil_tiles.c',
)
