foreach area : ['base', 'front', 'core', 'plan', 'imp', 'runtime', 'simulator', 'driver', 'kernels']
  subdir(area)
endforeach
