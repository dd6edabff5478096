nanopb_dep = dependency('', required: false)
if get_option('wrap_mode') != 'forcefallback'
  nanopb_dep = cc.find_library('protobuf-nanopb', has_headers: 'pb_decode.h', static: true, required: false)
endif
if nanopb_dep.found()
  nanopb_archive = '-lprotobuf-nanopb'
else
  # The name keeps it apart from a host's nanopb subproject, which may have other options.
  nanopb = subproject('onnxgraph-nanopb')
  nanopb_dep = nanopb.get_variable('nanopb_dep')
  nanopb_archive = nanopb.get_variable('nanopb_lib')
endif
xxhash_dep = dependency('libxxhash', fallback: ['xxhash', 'xxhash_dep']).partial_dependency(
  compile_args: true, includes: true,
)

lib_sources = []
subdir('base')
subdir('ir')
subdir('schema')
subdir('edit')
subdir('codec')
subdir('ops')
subdir('weights')
subdir('rewrite')
subdir('passes')
subdir('analysis')
subdir('view')

lib_include = include_directories('.')
lib_args = ['-DOG_VERSION="@0@"'.format(meson.project_version())]
# Nobody may replace an og_* function, so the library's own calls to them can be direct.
lib_args += cc.get_supported_arguments('-fno-semantic-interposition')
if get_option('portable')
  lib_args += '-DOG_PORTABLE'
endif

# Keeps its internal symbols, for the libraries below and for tests of internals.
onnxgraph_internal = static_library('onnxgraph-internal', lib_sources,
  c_args: lib_args,
  include_directories: [public_include, lib_include],
  dependencies: [nanopb_dep, xxhash_dep, m_dep],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

onnxgraph_shared = shared_library('onnxgraph',
  link_whole: onnxgraph_internal,
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'onnxgraph.map',
    '-Wl,-Bsymbolic-functions',
  ],
  link_depends: 'onnxgraph.map',
  dependencies: [nanopb_dep, m_dep],
  version: meson.project_version(),
  install: true,
)

# The static library is one object with nanopb inside and every name but og_* made local, so that
# it can share a program with another nanopb.
partial_link = cc.cmd_array() + ['-r', '-nostdlib', '-Wl,--build-id=none']
foreach argument : get_option('c_link_args')
  foreach prefix : ['-L', '-m', '-flto', '-fuse-ld', '--sysroot=', '--target=']
    if argument.startswith(prefix)
      partial_link += argument
    endif
  endforeach
endforeach
if get_option('b_lto')
  partial_link += '-flto'
endif
# Names can be made local only in machine code, and only outside section groups.
partial_link += cc.get_supported_link_arguments('-Wl,--force-group-allocation')
if cc.get_id() == 'gcc'
  partial_link += '-flinker-output=nolto-rel'
endif
joined_object = custom_target('joined',
  output: 'joined.o',
  command: [
    partial_link, '-o', '@OUTPUT@',
    '-Wl,--whole-archive', onnxgraph_internal, '-Wl,--no-whole-archive', nanopb_archive,
  ],
)
sealed_object = custom_target('sealed',
  input: joined_object,
  output: 'onnxgraph.o',
  command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=og_*', '@INPUT@', '@OUTPUT@'],
)
onnxgraph_static = static_library('onnxgraph', sealed_object, pic: true, install: true)

onnxgraph_dep = declare_dependency(link_with: onnxgraph_shared, include_directories: public_include)
onnxgraph_static_dep = declare_dependency(
  link_with: onnxgraph_static,
  include_directories: public_include,
  dependencies: m_dep,
)

# The first override also serves a host that does not say which kind it wants.
if get_option('default_library') == 'static'
  meson.override_dependency('onnxgraph', onnxgraph_static_dep, static: true)
  meson.override_dependency('onnxgraph', onnxgraph_dep, static: false)
else
  meson.override_dependency('onnxgraph', onnxgraph_dep, static: false)
  meson.override_dependency('onnxgraph', onnxgraph_static_dep, static: true)
endif

import('pkgconfig').generate(
  name: 'onnxgraph',
  description: 'Edit ONNX graphs losslessly',
  libraries: ['-L${libdir}', '-lonnxgraph'],
  libraries_private: ['-lm', '-pthread'],
)
