# What the wheel holds. cffi calls the library without compiled glue, so nothing here depends on
# the version of Python.
python = import('python').find_installation(modules: 'cffi', pure: false)
native_folder = python.get_install_dir() / '_onnxgraph'

custom_target('declarations',
  output: '__init__.py',
  command: [python, files('generate.py'), 'module', '@OUTPUT@'],
  depend_files: public_headers,
  install: true,
  install_dir: native_folder,
  install_tag: 'python-runtime',
)

# A copy without the symbolic links, which a wheel cannot hold.
copy = [python, '-c', 'import shutil, sys; shutil.copy(*sys.argv[1:])']
custom_target('library',
  input: onnxgraph_shared,
  output: library_name,
  command: [copy, '@INPUT@', '@OUTPUT@'],
  install: true,
  install_dir: native_folder,
  install_tag: 'python-runtime',
)
if is_windows
  custom_target('import-library',
    output: 'onnxgraph.lib',
    command: [copy, meson.project_build_root() / 'lib' / 'libonnxgraph.dll.a', '@OUTPUT@'],
    depends: onnxgraph_shared,
    install: true,
    install_dir: native_folder,
    install_tag: 'python-runtime',
  )
endif
python.install_sources(public_headers, subdir: '_onnxgraph' / 'include' / 'onnxgraph')

# install_subdir() would also take the checkout's __pycache__ folders.
sources = run_command(python, files('generate.py'), 'sources', meson.current_source_dir(), check: true)
python.install_sources(sources.stdout().split(), preserve_path: true)
