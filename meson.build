project('onnxgraph', 'c',
  version: '1.0.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wvla'),
  language: 'c',
)
m_dep = [cc.find_library('m', required: false), dependency('threads')]

subdir('include')
subdir('lib')

has_programs = get_option('examples').disable_auto_if(meson.is_subproject()).allowed()
if has_programs or get_option('python')
  subdir('lib/cli')
endif
if has_programs
  subdir('examples')
endif
if get_option('python')
  subdir('lib/python')
endif
if get_option('tests').disable_auto_if(meson.is_subproject()).allowed()
  subdir('tests')
endif
