compare = find_program('compare.py')
faults = ['--keep', meson.current_build_dir() / 'faults']
# way: [suite, programs in it, further programs in the long suite]
foreach way, how : {
  'planned': ['programs', 50, 2000],
  'c': ['programs', 50, 2000],
  'sim': ['sim', 25, 400],
  'opencl': ['opencl', 5, 100],
}
  foreach suite, seeds : {how[0]: [0, how[1]], 'long': [how[1], how[2]]}
    test(
      'random programs from seed @0@, @1@'.format(seeds[0], way),
      compare,
      args: [arrc, way, seeds[0].to_string(), seeds[1].to_string(), faults],
      suite: suite,
      timeout: 3600,
    )
  endforeach
endforeach

foreach way, how : {'sim': [15, 300], 'opencl': [3, 100]}
  foreach suite, seeds : {way: [0, how[0]], 'long': how}
    test(
      'random tiled programs from seed @0@, @1@'.format(seeds[0], way),
      compare,
      args: [arrc, way, seeds[0].to_string(), seeds[1].to_string(), '--tiled', faults],
      suite: suite,
      timeout: 3600,
    )
  endforeach
endforeach

foreach suite, seeds : {'programs': [0, 100], 'long': [100, 2000]}
  test(
    'random derivatives from seed @0@'.format(seeds[0]),
    find_program('gradients.py'),
    args: [arrc, seeds[0].to_string(), seeds[1].to_string(), faults],
    suite: suite,
    timeout: 3600,
  )
endforeach
