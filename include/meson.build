public_include = include_directories('.')
public_headers = files(
  'onnxgraph/attr.h',
  'onnxgraph/build.h',
  'onnxgraph/check.h',
  'onnxgraph/common.h',
  'onnxgraph/compose.h',
  'onnxgraph/edit.h',
  'onnxgraph/function.h',
  'onnxgraph/graph.h',
  'onnxgraph/io.h',
  'onnxgraph/match.h',
  'onnxgraph/metadata.h',
  'onnxgraph/model.h',
  'onnxgraph/node.h',
  'onnxgraph/passes.h',
  'onnxgraph/onnxgraph.h',
  'onnxgraph/rules.h',
  'onnxgraph/schema.h',
  'onnxgraph/shapes.h',
  'onnxgraph/tensor.h',
  'onnxgraph/type.h',
)
install_headers(public_headers, subdir: 'onnxgraph')
