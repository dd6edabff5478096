lib_sources += files(
  'check.c',
  'check_strict.c',
  'cut.c',
  'cut_nodes.c',
  'cut_shapes.c',
  'ledger.c',
  'profile.c',
  'profile_layers.c',
  'split.c',
  'split_balance.c',
  'split_plan.c',
  'sum.c',
)
