# Only in ELF can the names of a ready-made nanopb be hidden afterwards. The wrap renames them.
is_elf = not is_windows and not is_macos
nanopb_dep = dependency('', required: false)
if is_elf and get_option('wrap_mode') != 'forcefallback'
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

lib_include = include_directories('.')
lib_args = ['-DOG_BUILDING', '-DOG_VERSION="@0@"'.format(meson.project_version())]
# Nobody may replace an og_* function, so the library's own calls to them can be direct.
lib_args += cc.get_supported_arguments('-fno-semantic-interposition')
# So that a program's linker can leave out what the program does not call.
if is_elf
  lib_args += ['-ffunction-sections', '-fdata-sections']
endif
if get_option('portable')
  lib_args += '-DOG_PORTABLE'
endif

# Only the loops over weights gain from the highest level. The operators and passes are three
# quarters of the code, and building them for size costs them a few percent.
level = get_option('optimization')
parts = {
  'core': [level == '3' ? '2' : level, ['base', 'ir', 'edit', 'codec']],
  'weights': [level, ['weights']],
  'operators': [
    level in ['2', '3'] ? 's' : level,
    ['schema', 'ops', 'rewrite', 'passes', 'analysis', 'view'],
  ],
}
lib_objects = []
foreach name, part : parts
  lib_sources = []
  foreach folder : part[1]
    subdir(folder)
  endforeach
  lib_objects += static_library('onnxgraph-' + name, lib_sources,
    c_args: lib_args,
    include_directories: [public_include, lib_include],
    dependencies: [nanopb_dep, xxhash_dep, m_dep],
    override_options: ['optimization=' + part[0]],
    gnu_symbol_visibility: 'hidden',
    pic: true,
    build_by_default: false,
  ).extract_all_objects(recursive: false)
endforeach

# Keeps its internal symbols, for the libraries below and for tests of internals.
onnxgraph_internal = static_library('onnxgraph-internal',
  objects: lib_objects,
  dependencies: [nanopb_dep, m_dep],
  pic: true,
)

shared_link_args = []
if is_elf
  shared_link_args += '-Wl,--version-script=' + meson.current_source_dir() / 'onnxgraph.map'
  shared_link_args += ['-Wl,-Bsymbolic-functions', '-Wl,--gc-sections']
elif is_windows
  shared_link_args += cc.get_supported_link_arguments('-static')
endif
onnxgraph_shared = shared_library('onnxgraph',
  link_whole: onnxgraph_internal,
  link_args: shared_link_args,
  link_depends: 'onnxgraph.map',
  dependencies: [nanopb_dep, m_dep],
  version: meson.project_version(),
  install: true,
)

if is_elf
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
  # Sections of one name, from different files, stay apart for --gc-sections.
  partial_link += cc.get_supported_link_arguments('-Wl,--unique')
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
elif is_windows
  # The DLL's objects without their export marks, which would make each program export them too.
  marked = static_library('onnxgraph-marked',
    link_whole: [onnxgraph_internal, nanopb_archive],
    # Meson makes a thin archive of one that is not installed, and objcopy needs the members.
    install: true,
    install_dir: false,
  )
  onnxgraph_static = custom_target('static',
    input: marked,
    output: 'libonnxgraph.a',
    command: [find_program('objcopy'), '--remove-section=.drectve', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: get_option('libdir'),
    install_tag: 'devel',
  )
else
  onnxgraph_static = static_library('onnxgraph',
    link_whole: [onnxgraph_internal, nanopb_archive],
    install: true,
  )
endif

onnxgraph_dep = declare_dependency(link_with: onnxgraph_shared, include_directories: public_include)
onnxgraph_static_dep = declare_dependency(
  link_with: onnxgraph_static,
  compile_args: '-DOG_STATIC',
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
  libraries_private: is_windows ? [] : ['-lm', '-pthread'],
)
