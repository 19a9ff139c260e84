core_sources += files(
  'attach_socket.c',
  'frames.c',
  'launch.c',
  'program.c',
  'server.c',
)

preload_dir = get_option('libdir') / 'drilltop'
preload_paths = configuration_data()
preload_paths.set_quoted('INSTALLED_PRELOAD_DIR', get_option('prefix') / preload_dir)
preload_paths.set_quoted('PRELOAD_DIR', preload_dir)
configure_file(output: 'preload_paths.h', configuration: preload_paths)
