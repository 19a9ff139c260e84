core_sources += files(
  'canvas.c',
  'color.c',
  'crash_handler.c',
  'input.c',
  'keyboard_layouts.c',
  'keymap.c',
  'other_readers.c',
  'terminal.c',
  'theme.c',
)
