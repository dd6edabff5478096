lib_sources += files(
  'registry.c',
  'signatures.c',
  'walk.c',
)
subdir('simplify')
subdir('convert')
subdir('precision')
subdir('npu')
