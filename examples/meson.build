# Linked statically, so that they run from any prefix.
foreach name : ['shiftvit-modify', 't2t-gen-cfg', 'tood-convert', 'wav2vec2-modify']
  executable(name, name + '.c', dependencies: [onnxgraph_static_dep, program_dep], install: true)
endforeach

subdir('resnest-pth2onnx')
