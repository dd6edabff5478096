lib_sources += files(
  'opset_steps.c',
  'raise_opset.c',
)
