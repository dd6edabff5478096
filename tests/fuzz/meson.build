# Each fuzzer is fuzz_<name>.c and what else it needs. corpus/<name>/ holds its seeds and findings.
fuzzers = {
  'model': [internal_dep],
  'shapes': [internal_dep],
  'pattern': [internal_dep, test_data_dep],
  'rules': [internal_dep],
}

# The examples, or their libzip, may be absent.
fuzzers += {'checkpoint': [get_variable('checkpoint_reader_dep', disabler())]}

foreach name, needs : fuzzers
  source = 'fuzz_@0@.c'.format(name)
  test('replay_' + name, executable('replay_' + name, source, 'replay.c', dependencies: needs),
    args: meson.current_source_dir() / 'corpus' / name,
    suite: 'unit',
    timeout: 300,
  )
  # run.sh sets up such a build.
  if '-fsanitize=fuzzer-no-link' in get_option('c_args')
    executable('fuzz_' + name, source, dependencies: needs, link_args: '-fsanitize=fuzzer')
  endif
endforeach
