lib_sources += files(
  'registry.c',
  'signatures.c',
)
subdir('simplify')
subdir('convert')
subdir('precision')
subdir('npu')
