lib_sources += files(
  'formula.c',
  'fuse.c',
  'gelu.c',
  'hard_swish.c',
  'swish.c',
)
