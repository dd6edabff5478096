lib_sources += files(
  'arena.c',
  'digest.c',
  'error.c',
  'map.c',
  'memory.c',
  'path.c',
  'suggest.c',
  'table.c',
  'wildcard.c',
)

if is_windows
  lib_sources += files('system_windows.c', 'windows_text.c')
  # For our programs: UTF-8 arguments, and the stack that other systems give.
  program_dep = declare_dependency(
    sources: import('windows').compile_resources('program.rc',
      depend_files: 'program.manifest',
      include_directories: '.',
    ),
    link_args: ['-static', '-Wl,--stack,8388608'],
  )
else
  lib_sources += files('system_posix.c')
  program_dep = declare_dependency()
endif
