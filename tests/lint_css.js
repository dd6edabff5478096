// Check style sheets against the grammar of CSS, and that their variables are both set and used.
const { readFileSync } = require("fs");
const csstree = require("css-tree");

// Values that the grammar cannot judge, or is too old to know.
const OPAQUE = /\b(var|light-dark|color-mix|clamp|min)\(/;
const SET_BY_SCRIPT = ["--heat", "--share"];

function lint(path) {
  const complain = (line, message) => {
    console.error(`${path}:${line}: ${message}`);
    process.exitCode = 1;
  };
  const text = readFileSync(path, "utf8");
  const onParseError = (error) => complain(error.line, error.message);
  const set = new Set(SET_BY_SCRIPT);
  const used = new Set([...text.matchAll(/var\((--[\w-]+)/g)].map((found) => found[1]));
  csstree.walk(csstree.parse(text, { positions: true, onParseError }), (node) => {
    if (node.type !== "Declaration") return;
    const { property, value, loc } = node;
    const { lexer } = csstree;
    if (property.startsWith("--")) {
      set.add(property);
      if (!used.has(property)) complain(loc.start.line, `${property} is never used`);
      return;
    }
    const error = OPAQUE.test(csstree.generate(value))
      ? lexer.checkPropertyName(property)
      : lexer.matchProperty(property, value).error;
    if (error) complain(loc.start.line, error.message);
  });
  for (const name of used) if (!set.has(name)) complain(1, `${name} is never set`);
}

process.argv.slice(2).forEach(lint);
