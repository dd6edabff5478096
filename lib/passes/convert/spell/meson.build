lib_sources += files(
  'activations.c',
)
