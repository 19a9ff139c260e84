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
core_sources += files(
  'app.c',
  'bars.c',
  'canvas.c',
  'charts.c',
  'color.c',
  'input.c',
  'keymap.c',
  'marks.c',
  'output.c',
  'prompt.c',
  'rescue.c',
  'saver.c',
  'scope.c',
  'series.c',
  'tabs/callers.c',
  'tabs/flame.c',
  'tabs/heap.c',
  'tabs/hotspots.c',
  'tabs/loops.c',
  'tabs/memory.c',
  'tabs/processes.c',
  'tabs/reading.c',
  'tabs/source.c',
  'tabs/source_draw.c',
  'tabs/source_place.c',
  'tabs/trees.c',
  'terminal.c',
  'theme.c',
  'timeline.c',
  'ui.c',
  'views/charts.c',
  'views/chooser.c',
  'views/diff.c',
  'views/help.c',
  'views/notices.c',
  'views/output.c',
  'views/pager.c',
  'views/pane.c',
  'views/profiles.c',
  'views/window.c',
  'widgets/address_plot.c',
  'widgets/axis.c',
  'widgets/block_graph.c',
  'widgets/change_table.c',
  'widgets/chart.c',
  'widgets/code_rows.c',
  'widgets/data_views.c',
  'widgets/hot_table.c',
  'widgets/labels.c',
  'widgets/list.c',
  'widgets/paths.c',
  'widgets/plot.c',
  'widgets/process_table.c',
  'widgets/tree.c',
)
