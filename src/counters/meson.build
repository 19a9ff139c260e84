core_sources += files(
  'cgroup_walk.c',
  'checkup.c',
  'counter.c',
  'counters.c',
  'hwmon.c',
  'interface.c',
  'procfile.c',
  'roster.c',
  'runner.c',
  'sheet.c',
  'sources/cgroups.c',
  'sources/disk.c',
  'sources/frequency.c',
  'sources/load.c',
  'sources/memory.c',
  'sources/net.c',
  'sources/paging.c',
  'sources/pmu.c',
  'sources/pressure.c',
  'sources/sensors.c',
  'sources/stat.c',
  'sources/tcp.c',
  'sources/throttle.c',
)

libproc2 = dependency('libproc2', version: '>= 4.0.2', include_type: 'system')
core_deps += [
  libproc2,
  cc.find_library('sensors', has_headers: 'sensors/sensors.h'),
  # Its headers carry no version, and from 4.0.4 it leaves the reader out of the running tasks.
  declare_dependency(
    compile_args: '-DLIBPROC2_COUNTS_READER=@0@'.format(
      libproc2.version().version_compare('< 4.0.4').to_int(),
    ),
  ),
]
