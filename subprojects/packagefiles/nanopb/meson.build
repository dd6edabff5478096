project('onnxgraph-nanopb', 'c', license: 'Zlib', default_options: ['werror=false'])

# Under these names it can share a program with the host's own nanopb, whatever the linker.
renames = []
foreach name : [
  'close_string_substream', 'decode', 'decode_bool', 'decode_ex', 'decode_fixed32',
  'decode_fixed64', 'decode_svarint', 'decode_tag', 'decode_varint', 'decode_varint32',
  'default_field_callback', 'encode', 'encode_ex', 'encode_fixed32', 'encode_fixed64',
  'encode_string', 'encode_submessage', 'encode_svarint', 'encode_tag', 'encode_tag_for_field',
  'encode_varint', 'field_iter_begin', 'field_iter_begin_const', 'field_iter_begin_extension',
  'field_iter_begin_extension_const', 'field_iter_find', 'field_iter_find_extension',
  'field_iter_next', 'get_encoded_size', 'istream_from_buffer', 'make_string_substream',
  'ostream_from_buffer', 'read', 'release', 'skip_field', 'write',
]
  renames += '-Dpb_@0@=ogi_pb_@0@'.format(name)
endforeach

nanopb_lib = static_library('protobuf-nanopb', 'pb_common.c', 'pb_decode.c', 'pb_encode.c',
  c_args: renames,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
nanopb_dep = declare_dependency(
  link_with: nanopb_lib,
  compile_args: renames,
  include_directories: '.',
)
