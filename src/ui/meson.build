# The themes are compiled in, and installed as starting points for users' own.
theme_rows = []
foreach name : ['dark', 'light', 'colorblind', 'mono']
  file = meson.project_source_root() / 'themes' / name + '.ini'
  text = fs.read(file).replace('"', '\\"').replace('\n', '\\n')
  theme_rows += '{"@0@", "@1@"}'.format(name, text)
  install_data(file, install_dir: get_option('datadir') / 'drilltop' / 'themes')
endforeach
configure_file(output: 'builtin_themes.h', configuration: {'BUILTIN_THEMES': ', '.join(theme_rows)})

core_deps += dependency('ncursesw', version: '>= 6.1', include_type: 'system')
core_sources += files('ui.c')
subdir('terminal')
subdir('state')
subdir('widgets')
subdir('app')
subdir('tabs')
subdir('views')
