lib_sources += files(
  'declared_sizes.c',
  'runnable.c',
  'set_sizes.c',
)
subdir('batch')
