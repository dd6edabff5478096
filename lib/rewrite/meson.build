lib_sources += files(
  'build.c',
  'match.c',
  'match_conditions.c',
  'match_list.c',
  'match_replace.c',
  'pattern_parse.c',
  'pattern_plan.c',
  'query.c',
  'rewrite.c',
  'run.c',
)
