subdir('bench')
subdir('unit')
subdir('fuzz')

if get_option('b_sanitize') == 'thread'
  executable('races', 'tsan/races.c', dependencies: core)
else
  # Never built: it tells the linters how these two compile.
  static_library(
    'tsan_sources',
    'tsan/glib_order.c',
    'tsan/races.c',
    dependencies: core,
    build_by_default: false,
  )
endif

executable(
  'write_recording',
  'cli/write_recording.c',
  include_directories: unit_includes,
  dependencies: core,
)
executable('collect_orders', 'cli/collect_orders.c', dependencies: core)
executable('generate', 'bench/generate.c', dependencies: core)
executable('sample_everywhere', 'cli/sample_everywhere.c', dependencies: core)

# Debian's own Python first: it is the one that sees Debian's pytest.
python = find_program('/usr/bin/python3', 'python3', native: true, required: get_option('tests'))
if python.found()
  # Most of these wait for real loads, so two at a time take half as long.
  suites = {
    'commands': ['-m', 'not alone', '--numprocesses', '2', '--dist', 'loadfile'],
    'alone': ['-m', 'alone'],
  }
  foreach suite, choice : suites
    test(
      suite,
      files('run-suite'),
      args: [python.full_path(), '-q', 'tests/cli', 'tests/screen'] + choice,
      depends: drilltop,
      env: {'DRILLTOP': drilltop.full_path()},
      workdir: meson.project_source_root(),
      suite: suite,
      is_parallel: false,
      verbose: true,
      timeout: 1800,
    )
  endforeach
endif
