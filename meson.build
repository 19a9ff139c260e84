project(
  'drilltop',
  'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DDRILLTOP_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-Wno-missing-field-initializers',
    '-fstack-protector-strong',
    '-fstack-clash-protection',
  ),
  language: 'c',
)

# Each module adds its own files and libraries.
core_sources = []
core_deps = [
  dependency('glib-2.0', version: '>= 2.68', include_type: 'system'),
  dependency('threads'),
  cc.find_library('m'),
]
foreach module : [
  'base', 'model', 'counters', 'sampler', 'image', 'unwind', 'disasm', 'symbol', 'store', 'capture',
  'query', 'report', 'trigger', 'ui', 'cli',
]
  subdir('src' / module)
endforeach

if get_option('b_sanitize') == 'thread'
  core_sources += files('tests/tsan/glib_order.c')
endif

includes = include_directories('include')
subdir('src/preload')

core = declare_dependency(
  link_with: static_library(
    'drilltop',
    core_sources,
    include_directories: includes,
    dependencies: core_deps,
  ),
  include_directories: includes,
  dependencies: core_deps,
)

drilltop = executable(
  'drilltop',
  'src/cli/main.c',
  dependencies: core,
  link_depends: preload_libraries, # so that building this target alone gives a working --heap
  install: true,
)
subdir('data')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif
