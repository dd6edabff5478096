project('cmocka', 'c', license: 'Apache-2.0', default_options: ['werror=false', 'warning_level=0'])

cmocka_args = ['-D_GNU_SOURCE', '-D_DARWIN_C_SOURCE']
features = ['INTTYPES_H', 'SIGNAL_H', 'STRINGS_H', 'STRUCT_TIMESPEC']
foreach feature : features + (host_machine.system() == 'windows' ? [] : ['SIGLONGJMP'])
  cmocka_args += '-DHAVE_' + feature
endforeach

cmocka_include = include_directories('include', is_system: true)
cmocka_dep = declare_dependency(
  link_with: static_library('cmocka', 'src/cmocka.c',
    c_args: cmocka_args,
    include_directories: cmocka_include,
  ),
  include_directories: cmocka_include,
)
