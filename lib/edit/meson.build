lib_sources += files(
  'axes.c',
  'concat.c',
  'concat_names.c',
  'damage.c',
  'extract.c',
  'insert.c',
  'prune.c',
  'reach.c',
  'rename.c',
  'replace.c',
  'sort.c',
)
