project('jansson', 'c', license: 'MIT', default_options: ['werror=false', 'warning_level=0'])

configure_file(
  input: 'src/jansson_config.h.in',
  output: 'jansson_config.h',
  configuration: {
    'json_inline': 'inline',
    'json_have_long_long': 1,
    'json_have_localeconv': 1,
    'json_have_atomic_builtins': 1,
    'json_have_sync_builtins': 1,
  },
)

features = configuration_data({'USE_URANDOM': 1, 'USE_WINDOWS_CRYPTOAPI': 1})
foreach feature : [
  'ATOMIC_BUILTINS', 'CLOSE', 'FCNTL_H', 'GETPID', 'OPEN', 'READ', 'STDINT_H', 'UNISTD_H',
]
  features.set('HAVE_' + feature, 1)
endforeach
configure_file(output: 'jansson_private_config.h', configuration: features)

jansson_sources = []
foreach name : [
  'dump', 'error', 'hashtable', 'hashtable_seed', 'load', 'memory', 'pack_unpack', 'strbuffer',
  'strconv', 'utf', 'value', 'version',
]
  jansson_sources += 'src' / name + '.c'
endforeach

jansson_include = include_directories('.', 'src', is_system: true)
jansson_dep = declare_dependency(
  link_with: static_library('jansson', jansson_sources,
    c_args: ['-DHAVE_CONFIG_H', '-D_POSIX_C_SOURCE=200809L'],
    include_directories: jansson_include,
  ),
  include_directories: jansson_include,
)
