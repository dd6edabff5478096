lib_sources += files(
  'float16.c',
)
