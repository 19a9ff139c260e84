core_sources += files(
  'arm64.c',
  'dominators.c',
  'graph.c',
  'instructions.c',
  'loops.c',
  'spelling.c',
  'switches.c',
  'x86_64.c',
)
# Only its headers: spelling.c loads the library when an instruction is first shown.
core_deps += dependency('capstone', include_type: 'system').partial_dependency(compile_args: true)
