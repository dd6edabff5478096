lib_sources += files(
  'arena.c',
  'digest.c',
  'error.c',
  'map.c',
  'memory.c',
  'suggest.c',
  'system.c',
  'table.c',
  'wildcard.c',
)
