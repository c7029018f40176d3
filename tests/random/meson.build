compare = find_program('compare.py')
faults = ['--keep', meson.current_build_dir() / 'faults']
# The kernels that the long runs must reach, so that the generator cannot go tame unnoticed.
general = 'map,reduce,scan,segmented_reduce,segmented_scan'
on_gpus = general + ',shared_rows,whole_rows,stencil_tiles'
# way: [suite, programs in it, further programs in the long suite, kernels]
foreach way, how : {
  'optimised': ['programs', 200, 5000, ''],
  'planned': ['programs', 200, 5000, ''],
  'planned-opencl': ['programs', 80, 2000, ''],
  'lowered': ['programs', 200, 10000, ''],
  'c': ['programs', 150, 4000, ''],
  'sim': ['sim', 50, 1000, on_gpus + ',register_rows,filter,scatter,histogram,short_rows,ragged_rows,walked_rows,product,partition,thread_rows,jammed_rows,batched_product,common_reads'],
  'opencl': ['opencl', 5, 200, general + ',core_rows,rows_abreast'],
  'opencl-gpu': ['opencl', 3, 200, on_gpus],
}
  foreach suite, seeds : {how[0]: [0, how[1], ''], 'long': [how[1], how[2], how[3]]}
    test(
      'random programs from seed @0@, @1@'.format(seeds[0], way),
      compare,
      args: [arrc, way, seeds[0].to_string(), seeds[1].to_string(), '--expect=' + seeds[2], faults],
      suite: suite,
      timeout: 3600,
    )
  endforeach
endforeach

foreach family, kernels : {'rows': 'shared_rows,segmented_reduce', 'kernels': 'stencil_tiles,product_unaligned'}
  test(
    'random programs of the family @0@, sim'.format(family),
    compare,
    args: [arrc, 'sim', '0', '15', '--family', family, '--expect', kernels, faults],
    suite: 'sim',
    timeout: 1200,
  )
endforeach

planted = find_program('planted.py')
build_root = meson.project_build_root()
test('bugs can be planted', planted, args: [build_root, '--check'], suite: 'unit')
test('planted bugs are found', planted, args: build_root, depends: arrc, suite: 'long', timeout: 3600)

foreach suite, seeds : {'programs': [0, 100], 'long': [100, 2000]}
  test(
    'random derivatives from seed @0@'.format(seeds[0]),
    find_program('gradients.py'),
    args: [arrc, seeds[0].to_string(), seeds[1].to_string(), faults],
    suite: suite,
    timeout: 3600,
  )
endforeach
