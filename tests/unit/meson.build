# Each folder lists its programs in unit_tests, and code that they share in unit_support.
unit_tests = []
unit_support = []
foreach module : [
  'base', 'model', 'counters', 'sampler', 'image', 'unwind', 'disasm', 'symbol', 'store', 'capture',
  'query', 'report', 'trigger', 'ui', 'cli',
]
  subdir(module)
endforeach

unit_includes = include_directories('.', '../../src')
support = static_library(
  'support',
  unit_support,
  include_directories: unit_includes,
  dependencies: [core, cmocka],
)

foreach source : unit_tests
  name = fs.stem(source)
  program = executable(
    name,
    source,
    include_directories: unit_includes,
    link_with: support,
    dependencies: [core, cmocka],
  )
  test(
    name,
    program,
    suite: 'unit',
    timeout: 300,
    env: {'DRILLTOP_SOURCE_DIR': meson.project_source_root()},
  )
endforeach
