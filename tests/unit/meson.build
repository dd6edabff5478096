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
  'weights',
  'wire',
]

cmocka_dep = dependency('cmocka', required: get_option('tests'), disabler: true)

# Tests link the library with its internal symbols visible.
internal_dep = declare_dependency(
  link_with: onnxgraph_internal,
  include_directories: [public_include, lib_include],
  dependencies: [xxhash_dep, m_dep],
)
test_data_dep = declare_dependency(
  compile_args: '-DTEST_DATA="@0@"'.format(meson.project_source_root() / 'tests' / 'data'),
)
support_dep = declare_dependency(
  link_with: static_library('support', 'edits.c', 'notation.c', 'support.c', 'wire.c',
    dependencies: [cmocka_dep, internal_dep, test_data_dep],
  ),
  include_directories: '.',
  dependencies: [cmocka_dep, internal_dep, dependency('threads')],
  # cmocka hands every test a `state`, which these do not need.
  compile_args: '-Wno-unused-parameter',
)

foreach topic : unit_topics
  test(topic, executable('test_' + topic, 'test_@0@.c'.format(topic), dependencies: support_dep),
    suite: 'unit',
    timeout: 600,
  )
endforeach

# These see, through faults.c, every allocation and file call that the library makes.
wrap_args = []
foreach name : [
  'malloc', 'calloc', 'realloc', 'ogi_pages_alloc', 'ogi_file_close',
  'ogi_file_info', 'ogi_file_open', 'ogi_file_read_at', 'ogi_file_set_mode', 'ogi_file_sync',
  'ogi_file_write_at', 'ogi_path_info', 'ogi_path_link', 'ogi_path_rename', 'ogi_path_resolve',
  'ogi_stream_read', 'ogi_stream_write',
]
  wrap_args += '-Wl,--wrap=' + name
endforeach
foreach topic : ['build', 'conversions', 'diff', 'faults', 'limits', 'match_faults', 'view']
  program = executable('test_' + topic, 'test_@0@.c'.format(topic), 'faults.c', 'sweep.c',
    dependencies: support_dep,
    link_args: wrap_args,
  )
  test(topic, program, suite: 'unit', timeout: 600, priority: 1)
endforeach
