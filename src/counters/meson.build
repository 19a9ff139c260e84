core_sources += files(
  'checkup.c',
  'counters.c',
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

core_deps += cc.find_library('sensors', has_headers: 'sensors/sensors.h')
subdir('common')
subdir('devices')
