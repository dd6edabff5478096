project('dagre', license: 'MIT')

# The release holds its own bundle for browsers, so nothing is built.
dagre_script = files('dist/dagre.min.js')
