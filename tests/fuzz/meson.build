specimen = shared_library(
  'specimen',
  'specimen.c',
  c_args: [
    '-g',
    '-O2',
    '-fno-sanitize=all',
    '-fno-stack-protector',
    # A finding must not hold its finder's paths.
    '-fdebug-prefix-map=@0@=/build'.format(meson.project_build_root()),
  ],
  link_args: ['-nostdlib', '-Wl,--build-id=0x01020304,-z,noseparate-code,-z,norelro'],
  override_options: ['b_sanitize=none', 'b_lundef=false'],
)

# sandbox.c stands between drilltop and these.
wrapped = ['open64', 'fopen64', 'g_dir_open', 'g_file_test', 'g_file_get_contents', 'parser_skim']
# And fuzz_shared.c this.
wrapped += 'server_new_task'

fuzz_targets = declare_dependency(
  link_with: [
    static_library(
      'fuzz',
      'fuzz.c',
      'fuzz_binary.c',
      'fuzz_chunks.c',
      'fuzz_jit.c',
      'fuzz_perf_data.c',
      'fuzz_perf_record.c',
      'fuzz_proc.c',
      'fuzz_recording.c',
      'fuzz_settings.c',
      'fuzz_shared.c',
      'fuzz_text.c',
      'fuzz_times.c',
      'perf_seeds.c',
      'recording_seed.c',
      'sandbox.c',
      c_args: [
        '-DSPECIMEN_PATH="@0@"'.format(specimen.full_path()),
        '-DVERSION_1_RECORDING="@0@"'.format(meson.project_source_root() / 'tests/recordings/v1.drill'),
      ],
      include_directories: unit_includes,
      dependencies: [core, cmocka],
    ),
    support,
  ],
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
  include_directories: unit_includes,
  dependencies: [core, cmocka],
)

test(
  'test_fuzz',
  executable(
    'test_fuzz',
    'test_fuzz.c',
    c_args: '-DFINDINGS_FOLDER="@0@"'.format(meson.current_source_dir() / 'findings'),
    dependencies: fuzz_targets,
    link_depends: specimen,
  ),
  suite: 'unit',
  timeout: 300,
)

# For scripts/fuzz, whose build has clang and the instrumentation that guides libFuzzer.
executable(
  'fuzzer',
  'libfuzzer.c',
  dependencies: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  link_depends: specimen,
  build_by_default: false,
)
