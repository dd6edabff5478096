lib_sources += files(
  'bridge_types.c',
  'concat_models.c',
  'conversion.c',
  'convert.c',
  'convert_node.c',
  'decompositions.c',
  'inline_functions.c',
  'ir_version.c',
  'legacy.c',
  'operator_filter.c',
  'raise_opset.c',
  'remedies.c',
  'step.c',
  'steps_down.c',
  'steps_up.c',
)
subdir('spell')
