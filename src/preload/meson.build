# A library for each feature, so that a command pays only for what was asked for. They run inside
# other people's programs: no sanitizer, no library but libc, and no symbol that is not needed.
preload_features = {
  'calls': files('calls/hooks.c', 'calls/jumps.c', 'calls/shadow.c', 'calls/tree.c'),
  'heap': files(
    'heap/log.c',
    'heap/malloc.c',
    'heap/operators.c',
    'heap/runtime.c',
    'heap/step.c',
    'heap/walk.c',
  ),
}

preload_libraries = []
foreach feature, sources : preload_features
  preload_libraries += shared_library(
    'drilltop-' + feature,
    sources + files('exports.c', 'link.c', 'modules.c', 'redirect.c'),
    include_directories: includes,
    implicit_include_directories: false, # or link.h would hide <link.h>
    gnu_symbol_visibility: 'hidden',
    # The compiler must not turn what stands in for libc into calls of itself.
    c_args: ['-fno-builtin-malloc', '-fno-builtin-calloc', '-fno-builtin-free'],
    link_args: ['-static-libgcc', '-Wl,-z,now', '-Wl,-z,nodelete'],
    override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=false', 'optimization=2'],
    install: true,
    install_dir: preload_dir,
  )
endforeach
