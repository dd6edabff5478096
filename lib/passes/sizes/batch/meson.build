lib_sources += files(
  'axes.c',
  'control.c',
  'indices.c',
  'labels.c',
  'operands.c',
  'operators.c',
  'placing.c',
  'products.c',
  'rebatch.c',
  'shapes.c',
  'steps.c',
  'values.c',
)
