lib_sources += files(
  'float16_plan.c',
  'narrow.c',
  'narrow_types.c',
  'port_roles.c',
  'to_float16.c',
)
