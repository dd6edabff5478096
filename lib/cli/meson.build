# A wheel may rely on no library but the C library.
jansson_dep = dependency('jansson',
  required: get_option('python') ? true : get_option('examples'),
  static: get_option('python'),
  fallback: ['jansson', 'jansson_dep'],
  disabler: true,
)

if is_windows
  platform_dep = declare_dependency(sources: files('../base/windows_text.c', 'platform/windows.c'))
else
  platform_dep = declare_dependency(
    sources: files('platform/posix.c'),
    dependencies: dependency('iconv'),
  )
endif

onnxgraph_tool = executable('onnxgraph',
  files(
    '../base/digest.c',
    '../base/suggest.c',
    '../base/wildcard.c',
    'command.c',
    'handover.c',
    'main.c',
    'commands/check.c',
    'commands/completion.c',
    'commands/concat.c',
    'commands/convert.c',
    'commands/copy.c',
    'commands/diff.c',
    'commands/dot.c',
    'commands/edit.c',
    'commands/extract.c',
    'commands/find.c',
    'commands/fuse.c',
    'commands/infer.c',
    'commands/info.c',
    'commands/optimize.c',
    'commands/passes.c',
    'commands/print.c',
    'commands/profile.c',
    'commands/prune.c',
    'commands/quantize.c',
    'commands/rewrite.c',
    'commands/simplify.c',
    'commands/sort.c',
    'commands/split.c',
    'commands/view.c',
    'compare/details.c',
    'compare/drawing.c',
    'support/amounts.c',
    'support/assign.c',
    'support/browser.c',
    'support/constants.c',
    'support/describe.c',
    'support/fail.c',
    'support/files.c',
    'support/json.c',
    'support/names.c',
    'support/npy.c',
    'support/pass_options.c',
    'support/patterns.c',
    'support/progress.c',
    'support/reshape.c',
    'support/rewrites.c',
    'support/seen.c',
    'support/text.c',
    'support/text_file.c',
    'support/verdict.c',
    'support/walk.c',
    'support/wildcards.c',
  ),
  include_directories: lib_include,
  c_args: '-D_POSIX_C_SOURCE=200809L',
  dependencies: [onnxgraph_static_dep, jansson_dep, xxhash_dep, m_dep, platform_dep, program_dep],
  install: true,
  install_tag: 'bin',
)

if not is_disabler(onnxgraph_tool)
  install_man('onnxgraph.1')
endif
if not is_disabler(onnxgraph_tool) and not is_windows
  # Each asks the command for its script, so that a cross build need not run it.
  foreach file, folder : {'onnxgraph': 'bash-completion/completions', '_onnxgraph': 'zsh/site-functions'}
    install_data('shells' / file, install_dir: get_option('datadir') / folder, install_tag: 'shell')
  endforeach
endif
