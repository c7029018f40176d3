# An installed arrc finds its runtime and simulator from its own path.
libdir_from_bindir = '.'
foreach _ : get_option('bindir').split('/')
  libdir_from_bindir = libdir_from_bindir / '..'
endforeach
libdir_from_bindir = libdir_from_bindir / get_option('libdir')

# What a program must be built with, to link with a runtime that is instrumented.
runtime_flags = get_option('b_coverage') ? ['--coverage'] : []
if get_option('b_sanitize') != 'none'
  runtime_flags += ['-fsanitize=' + get_option('b_sanitize'), '-fno-sanitize-recover=all']
endif

driver_arguments = [
  '-DARRC_VERSION="@0@"'.format(meson.project_version()),
  '-DARRC_DEBUG_BUILD=@0@'.format(get_option('buildtype') == 'debug' ? 1 : 0),
  '-DARRC_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
  '-DARRC_RUNTIME_FLAGS="@0@"'.format(' '.join(runtime_flags)),
]

driver_sources = files(
  'autotune_progress.c',
  'autotune_race.c',
  'autotune_run.c',
  'autotune_sizes.c',
  'autotune_thresholds.c',
  'bench_record.c',
  'built_in_kernels.c',
  'command.c',
  'completion.c',
  'manual.c',
  'outputs.c',
  'command_autotune.c',
  'command_bench.c',
  'command_check.c',
  'command_compile.c',
  'command_dataset.c',
  'command_devices.c',
  'command_explain.c',
  'command_run.c',
  'command_test.c',
  'command_verify.c',
  'compile.c',
  'devices.c',
  'interpreted.c',
  'interrupt.c',
  'json.c',
  'paths.c',
  'pipeline.c',
  'process.c',
  'programs.c',
  'server_client.c',
  'size_table.c',
  'statistics.c',
  'structure.c',
  'test_block.c',
  'test_data.c',
  'test_program.c',
  'test_script.c',
  'timed_options.c',
  'timed_program.c',
  'toolchain.c',
  'tuning_file.c',
  'values.c',
  'verify_family.c',
  'verify_kernel.c',
  'verify_plan.c',
  'verify_sample.c',
  'verify_trial.c',
)
subdir('explain')

driver_needs = [backend_dep, runtime_dep, runtime_text_dep]
driver_lib = static_library(
  'driver',
  driver_sources,
  c_args: driver_arguments,
  dependencies: driver_needs,
)
driver_dep = declare_dependency(link_with: driver_lib, dependencies: driver_needs)
