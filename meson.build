project('onnxgraph', 'c',
  version: '1.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')
if cc.get_argument_syntax() == 'msvc'
  error('Build with gcc or clang; on Windows, those of MinGW-w64. Visual Studio can use the DLL.')
endif
add_project_arguments(
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wvla'),
  language: 'c',
)

is_windows = host_machine.system() == 'windows'
is_macos = host_machine.system() == 'darwin'
if is_windows
  # So that numbers print and structs pack as they do elsewhere.
  add_project_arguments('-D__USE_MINGW_ANSI_STDIO=1', '-mno-ms-bitfields', language: 'c')
  m_dep = []
else
  m_dep = [cc.find_library('m', required: false), dependency('threads')]
endif

subdir('include')
subdir('lib')
subdir('lib/package')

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
