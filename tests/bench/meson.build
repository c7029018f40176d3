harness = find_program('harness.py')
foreach part, suite : {
  'judging': 'unit',
  'nvidia': 'sim',
  'small': 'opencl',
  'wrong': 'opencl',
  'rivals': 'long',
}
  test('the speed benchmark, ' + part, harness, args: [part, arrc], suite: suite, timeout: 1800)
endforeach
