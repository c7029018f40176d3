# What a self-contained library holds, headers in dependency order.
library_headers = files(
  'library_prologue.h',
  '../rts_include/runtime.h',
  'buffer.h',
  'cause.h',
  'file.h',
  'digest.h',
  'cache.h',
  'device.h',
  'context.h',
  'clock.h',
  'profile.h',
  'tuning_text.h',
  'tuning.h',
  'value.h',
  'handle.h',
  'library.h',
  'library_omissions.h',
)
# They are optimised in a library, and library_cold.h says why the others are not.
hot_sources = files(
  'digest.c',
  'handle_life.c',
  'library_direct.c',
  'pool.c',
  'stack.c',
)
library_sources = files(
  'buffer.c',
  'call.c',
  'config.c',
  'context.c',
  'failure.c',
  'foreign.c',
  'handle.c',
  'handle_array.c',
  'handle_call.c',
  'handle_store.c',
  'library.c',
  'library_call.c',
  'library_config.c',
  'library_values.c',
  'pool_growth.c',
  'prim.c',
  'profile.c',
  'transfer.c',
)
# Last, where the emitter cuts them off for a program that has neither sizes nor kernels.
size_sources = files(
  'sizes.c',
  'cause.c',
  'file.c',
  'tuning.c',
  'tuning_text.c',
)
kernel_sources = files(
  'cache.c',
  'device.c',
  'failure_record.c',
  'kernels.c',
  'launch.c',
  'pages.c',
)
device_headers = {
  'c': [],
  'cuda': files('cuda_api.h', 'cuda_compiler.h', 'cuda_device.h'),
  'opencl': files('opencl_api.h', 'opencl_device.h'),
}
device_sources = {
  'c': [],
  'cuda': files('cuda_compiler.c', 'cuda_device.c'),
  'opencl': files('opencl_device.c'),
}
# No library holds these.
executable_sources = files('large_stack.c', 'value.c')
subdir('formats')
subdir('executable')

# Installed, and so a real archive rather than a thin one that points into the build folder.
runtime_lib = static_library(
  'arrrt',
  hot_sources + library_sources + size_sources + kernel_sources + device_sources['cuda'] + device_sources['opencl'],
  executable_sources,
  include_directories: root_include,
  install: true,
)
runtime_dep = declare_dependency(
  link_with: runtime_lib,
  include_directories: root_include,
  dependencies: [libdl, libm, threads],
)

runtime_texts = [
  custom_target(
    input: '../rts_include/runtime.h',
    output: 'header_text.c',
    command: [embed, '@OUTPUT@', 'arr_header_text', '@INPUT@'],
  ),
]
library_runtimes = {}
foreach backend, headers : device_headers
  joined = custom_target(
    output: 'library_@0@.c'.format(backend),
    command: [
      [join_sources, '@OUTPUT@', get_option('b_coverage') ? ['--lines'] : []],
      [library_headers, headers, files('library_hot.h'), hot_sources],
      ['--', files('library_cold.h'), library_sources, backend == 'c' ? [] : kernel_sources],
      [device_sources[backend], size_sources],
    ],
  )
  library_runtimes += {backend: joined}
  runtime_texts += custom_target(
    input: joined,
    output: 'library_text_@0@.c'.format(backend),
    command: [embed, '@OUTPUT@', 'arr_library_text_' + backend, '@INPUT@'],
  )
endforeach
runtime_text_lib = static_library('runtime_text', runtime_texts)
runtime_text_dep = declare_dependency(link_with: runtime_text_lib)
