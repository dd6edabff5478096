lib_sources += files(
  'formula.c',
  'fuse.c',
  'gelu.c',
  'group_norm.c',
  'hard_swish.c',
  'layer_norm.c',
  'norm_formula.c',
  'norm_weights.c',
  'swish.c',
)
