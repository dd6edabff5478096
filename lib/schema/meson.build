lib_sources += files(
  'conform.c',
  'schema.c',
  'table.c',
  'traits.c',
)
