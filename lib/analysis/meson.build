lib_sources += files(
  'check.c',
  'cut.c',
  'cut_nodes.c',
)
