# What the wheel holds. cffi calls the library without compiled glue, so nothing here depends on
# the version of Python.
python = import('python').find_installation(modules: 'cffi', pure: true)
native_folder = python.get_install_dir() / '_onnxgraph'

custom_target('declarations',
  output: '__init__.py',
  command: [python, files('generate.py'), 'module', '@OUTPUT@'],
  depend_files: public_headers,
  install: true,
  install_dir: native_folder,
  install_tag: 'python-runtime',
)

# A copy without the soname's symbolic links, which a wheel cannot hold.
library_names = {'windows': 'libonnxgraph-1.dll', 'darwin': 'libonnxgraph.dylib'}
custom_target('library',
  input: onnxgraph_shared,
  output: library_names.get(host_machine.system(), 'libonnxgraph.so'),
  command: [python, '-c', 'import shutil, sys; shutil.copy(*sys.argv[1:])', '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: native_folder,
  install_tag: 'python-runtime',
)

# install_subdir() would also take the checkout's __pycache__ folders.
sources = run_command(python, files('generate.py'), 'sources', meson.current_source_dir(), check: true)
python.install_sources(sources.stdout().split(), preserve_path: true)
