lib_sources += files(
  'check.c',
  'check_strict.c',
  'cut.c',
  'cut_nodes.c',
)
