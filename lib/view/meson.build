view_option = get_option('python') ? true : get_option('view')
system_dagre = '/usr/share/nodejs/dagre/dist/dagre.min.js'
dagre_script = []
if get_option('view').allowed()
  if get_option('wrap_mode') != 'forcefallback' and import('fs').is_file(system_dagre)
    dagre_script = files(system_dagre)
  else
    dagre = subproject('dagre', required: view_option)
    dagre_script = dagre.found() ? dagre.get_variable('dagre_script') : []
  endif
endif

if dagre_script.length() == 0
  lib_sources += files('absent.c')
  subdir_done()
endif

# Each script comes after those that it imports.
page_scripts = files(
  'page/text.js',
  'page/dom.js',
  'page/formula.js',
  'page/model.js',
  'page/changes.js',
  'page/narrows.js',
  'page/groups.js',
  'page/repeats.js',
  'page/level.js',
  'page/report.js',
  'page/overlays.js',
  'page/cut.js',
  'page/boxes.js',
  'page/drawing.js',
  'page/camera.js',
  'page/search.js',
  'page/place.js',
  'page/details.js',
  'page/summary.js',
  'page/viewer.js',
  'page/main.js',
)

lib_sources += files('findings.c', 'json.c', 'outline_data.c', 'parts.c', 'view.c')
lib_sources += custom_target('page',
  input: [files('page/page.html', 'page/page.css', 'page/notices.txt'), dagre_script, page_scripts],
  output: 'page.c',
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'],
)
