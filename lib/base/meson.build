lib_sources += files(
  'arena.c',
  'error.c',
  'map.c',
  'memory.c',
  'system.c',
  'table.c',
)
