install_man(files('../man/drilltop.1', '../man/drilltop.5'))

install_data(
  'completion.bash',
  rename: 'drilltop',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)
install_data(
  'completion.zsh',
  rename: '_drilltop',
  install_dir: get_option('datadir') / 'zsh' / 'site-functions',
)

configure_file(
  input: 'drilltop.service.in',
  output: 'drilltop.service',
  configuration: {'BINDIR': get_option('prefix') / get_option('bindir')},
  install_dir: get_option('unitdir'),
)

install_subdir(
  meson.project_source_root() / 'docs',
  strip_directory: true,
  install_dir: get_option('datadir') / 'doc' / 'drilltop',
)
install_data(
  meson.project_source_root() / 'CHANGELOG.md',
  install_dir: get_option('datadir') / 'doc' / 'drilltop',
)
