lib_sources += files(
  'arena.c',
  'digest.c',
  'error.c',
  'map.c',
  'memory.c',
  'path.c',
  'suggest.c',
  'system_posix.c',
  'table.c',
  'wildcard.c',
)
