lib_sources += files(
  'decompositions.c',
  'inline_functions.c',
  'opset_steps.c',
  'raise_opset.c',
)
subdir('spell')
