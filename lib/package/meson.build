major = meson.project_version().split('.')[0]
# The name by which a program asks the loader for the shared library.
library_name = {
  'windows': f'libonnxgraph-@major@.dll',
  'darwin': f'libonnxgraph.@major@.dylib',
}.get(host_machine.system(), f'libonnxgraph.so.@major@')

# Written here, since Meson's cmake module needs CMake to be installed.
cmake_facts = configuration_data({
  'library': library_name,
  'major': major,
  'pointer_size': cc.sizeof('void *'),
  'version': meson.project_version(),
})
foreach folder : ['bindir', 'includedir', 'libdir']
  cmake_facts.set(folder, get_option('prefix') / get_option(folder))
endforeach
foreach name : ['onnxgraph-config.cmake', 'onnxgraph-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: cmake_facts,
    format: 'cmake@',
    install_dir: get_option('libdir') / 'cmake' / 'onnxgraph',
    install_tag: 'devel',
  )
endforeach
