lib_sources += files(
  'fragile.c',
  'half_plan.c',
  'keep_lists.c',
  'masks.c',
  'narrow.c',
  'narrow_types.c',
  'outlook.c',
  'plan_call.c',
  'plan_operator.c',
  'port_roles.c',
  'to_half.c',
)
