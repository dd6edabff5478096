lib_sources += files(
  'registry.c',
)
subdir('simplify')
subdir('fuse')
subdir('convert')
subdir('precision')
subdir('npu')
subdir('sizes')
