libzip_dep = dependency('libzip', required: get_option('examples'), disabler: true)

# The reader needs nothing of libonnxgraph, and its fuzzer builds it too.
checkpoint_reader_dep = declare_dependency(
  sources: files('archive.c', 'checkpoint.c', 'pickle.c', 'problem.c'),
  include_directories: include_directories('.'),
  dependencies: libzip_dep,
)

executable('resnest-pth2onnx', 'main.c', 'network.c',
  dependencies: [checkpoint_reader_dep, onnxgraph_static_dep, m_dep, program_dep],
  install: true,
)
