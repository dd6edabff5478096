lib_sources += files(
  'registry.c',
)
subdir('simplify')
subdir('convert')
subdir('precision')
subdir('npu')
