# Each topic is the program test_<topic>.c.
unit_topics = [
  'attributes',
  'check',
  'compose',
  'dim',
  'external_data',
  'files',
  'graph',
  'kernels',
  'match',
  'model',
  'passes',
  'scale',
  'schema',
  'shapes',
  'subgraphs',
  'surgery',
  'tensors',
  'threads',
  'transactions',
  'types',
  'trim',
  'weights',
  'wire',
]

if is_windows
  unit_topics += 'windows'
endif

cmocka_dep = dependency('cmocka', required: get_option('tests'), disabler: true)

# Tests link the library with its internal symbols visible.
internal_dep = declare_dependency(
  link_with: onnxgraph_internal,
  include_directories: [public_include, lib_include],
  compile_args: '-DOG_STATIC',
  dependencies: [xxhash_dep, m_dep, program_dep],
)
test_data_dep = declare_dependency(
  compile_args: '-DTEST_DATA="@0@"'.format(meson.project_source_root() / 'tests' / 'data'),
)
# cmocka hands every test a `state`, which these do not need.
test_args = ['-Wno-unused-parameter']
if is_windows
  # gcc would check cmocka's messages by the rules of Microsoft's old printf.
  test_args += '-Wno-format'
endif
support_dep = declare_dependency(
  link_with: static_library('support', 'edits.c', 'notation.c', 'support.c', 'wire.c',
    is_windows ? 'host_windows.c' : 'host_posix.c',
    dependencies: [
      cmocka_dep,
      internal_dep.partial_dependency(compile_args: true, includes: true),
      test_data_dep,
    ],
    c_args: test_args,
  ),
  include_directories: '.',
  dependencies: [cmocka_dep, internal_dep],
  compile_args: test_args,
)

# Wine takes long over each file call, so of the longest programs it runs the tests about files.
picked = {}
if is_windows and meson.is_cross_build()
  picked = {'faults': '*_writes_*', 'scale': '*_gib_*', 'weights': 'saves_*'}
endif

foreach topic : unit_topics
  test(topic, executable('test_' + topic, 'test_@0@.c'.format(topic), dependencies: support_dep),
    args: picked.get(topic, []),
    suite: 'unit',
    timeout: 600,
  )
endforeach

if is_macos
  # Its linker has no --wrap.
  subdir_done()
endif

# These see, through faults.c, every allocation and file call that the library makes.
wrap_args = []
foreach name : [
  'malloc', 'calloc', 'realloc', 'ogi_pages_alloc', 'ogi_file_close',
  'ogi_file_info', 'ogi_file_open', 'ogi_file_read_at', 'ogi_file_set_mode', 'ogi_file_sync',
  'ogi_file_write_at', 'ogi_path_info', 'ogi_path_rename', 'ogi_path_resolve',
  'ogi_stream_read', 'ogi_stream_write', 'ogi_file_refresh', 'ogi_path_remove',
]
  wrap_args += '-Wl,--wrap=' + name
endforeach
foreach topic : ['build', 'conversions', 'diff', 'faults', 'limits', 'match_faults', 'view']
  program = executable('test_' + topic, 'test_@0@.c'.format(topic), 'faults.c', 'sweep.c',
    dependencies: support_dep,
    link_args: wrap_args,
  )
  test(topic, program, args: picked.get(topic, []), suite: 'unit', timeout: 600, priority: 1)
endforeach
