executable(
  'many_cpus',
  ['many_cpus.c', '../../src/cli/main.c'],
  include_directories: include_directories('../../src'),
  link_args: '-Wl,--wrap=ring_new,--wrap=ring_connect,--wrap=rings_map,--wrap=sampler_stop',
  dependencies: core,
)
