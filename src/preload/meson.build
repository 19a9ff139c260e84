# A library for each feature, so that a command pays only for what was asked for. They run inside
# other people's programs: no sanitizer, no library but libc, and no symbol that is not needed.
preload_features = {
  'calls': files('calls/hooks.c', 'calls/jumps.c', 'calls/shadow.c', 'calls/tree.c'),
  'heap': files(
    'heap/log.c',
    'heap/malloc.c',
    'heap/operators.c',
    'heap/runtime.c',
    'heap/unwind_rule.c',
    'heap/walk.c',
  ),
}

preload_libraries = []
foreach feature, sources : preload_features
  preload_libraries += shared_library(
    'drilltop-' + feature,
    sources + files('connection.c', 'exports.c', 'modules.c', 'redirect.c'),
    include_directories: includes,
    gnu_symbol_visibility: 'hidden',
    # The compiler must not turn a wrapper of libc into a call of itself.
    c_args: ['-fno-builtin-malloc', '-fno-builtin-calloc', '-fno-builtin-free'],
    link_args: ['-static-libgcc', '-Wl,-z,now', '-Wl,-z,nodelete'],
    override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'optimization=2'],
    install: true,
    install_dir: preload_dir,
  )
endforeach
