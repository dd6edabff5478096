// The page's data as linked scopes, vertices and values. outline_data.c describes what it reads.

export const Kind = { initializer: 0, input: 1, node: 2, output: 3 };
export const KIND_NAMES = ["Initializer", "Input", "Node", "Output"];
const NONE = Object.freeze([]);
const LONGEST_SHAPE = 32;

export function readLayers(rows) {
  const layers = [];
  for (const [path, outer] of rows) layers.push({ path, outer: layers[outer] ?? null });
  return layers;
}

function readVertex([kind, label, , outputs, operator, layer, cost, attributes], id, data) {
  const vertex = {
    id,
    kind,
    label: label ?? outputs[0],
    op: data.shared[operator]?.[0] ?? KIND_NAMES[kind],
    operator: data.shared[operator] ?? null,
    layer: data.layers[layer] ?? null,
    cost: data.shared[cost] ?? null,
    attributes: data.shared[attributes] ?? NONE,
    scope: null,
    inputs: NONE,
    outputs: [],
    captures: NONE, // what its subgraphs read from outside
    formerInputs: NONE, // what it read from vertices that a diff shows as removed
    bodies: NONE,
    isStored: false,
    isFixed: false,
    isShape: false,
    isRemoved: false,
    group: null,
  };
  for (let at = 0; at < outputs.length; at += 2) {
    const type = data.shared[outputs[at + 1]];
    vertex.outputs.push({ name: outputs[at], type, source: vertex, port: at / 2, readers: [] });
  }
  return vertex;
}

function connect(vertex, inputs, vertices) {
  vertex.inputs = [];
  for (let at = 0; at < inputs.length; at += 2) {
    const [source, port] = [inputs[at], inputs[at + 1]];
    const missing = source < 0 && port ? { name: port, type: { kind: 0 }, readers: [] } : null;
    const value = source < 0 ? missing : vertices[source].outputs[port];
    vertex.inputs.push(value);
    if (value) addReader(value, vertex);
  }
}

export function addReader(value, reader) {
  if (value.readers[value.readers.length - 1] !== reader) value.readers.push(reader);
}

export function readModel(part, data) {
  const vertices = part.vertices.map((row, id) => readVertex(row, id, data));
  const scopes = part.scopes.map(([name, owner, end], id) => ({
    id,
    name,
    owner: vertices[owner] ?? null,
    isFunction: id > 0 && owner < 0,
    callers: [],
    vertices: vertices.slice(id ? part.scopes[id - 1][2] : 0, end),
  }));
  for (const scope of scopes) {
    if (scope.owner) scope.owner.bodies = [...scope.owner.bodies, scope];
    for (const vertex of scope.vertices) vertex.scope = scope;
  }
  for (const vertex of vertices) {
    connect(vertex, part.vertices[vertex.id][2], vertices);
    const called = vertex.operator?.[4] ? scopes[vertex.operator[4]] : null;
    if (called) {
      vertex.bodies = [...vertex.bodies, called];
      called.callers.push(vertex);
    }
  }
  return { ...part, vertices, scopes };
}

export function needsOf(vertex) {
  const { inputs, captures, formerInputs } = vertex;
  return captures.length || formerInputs.length
    ? [...inputs, ...captures, ...formerInputs]
    : inputs;
}

// The vertex itself, or the node of `scope` in whose subgraphs it lies; else null.
export function standIn(vertex, scope) {
  let outer = vertex;
  while (outer && outer.scope !== scope) outer = outer.scope.owner;
  return outer;
}

export function portName(vertex, side, port) {
  const names = vertex.operator?.[side === "input" ? 2 : 3] ?? NONE;
  const ports = side === "input" ? vertex.inputs : vertex.outputs;
  if (!names.length) return `${side} ${port}`;
  const last = names.length - 1;
  return port >= last && ports.length > names.length
    ? `${names[last]} ${port - last}`
    : names[port];
}

function findCaptures(scope) {
  for (const vertex of scope.vertices) {
    for (const value of vertex.inputs) {
      let inner = scope;
      for (; value?.source && inner.owner && inner !== value.source.scope;) {
        const { owner } = inner;
        if (!owner.captures.includes(value)) owner.captures = [...owner.captures, value];
        inner = owner.scope;
      }
    }
  }
}

// Each vertex after what it needs, and otherwise in the order of `starts`. A cycle does no harm.
function inRunOrder(starts, scope, seen) {
  const order = [];
  for (const start of starts) {
    const stack = seen[start.id] === starts ? [] : [[start, needsOf(start), 0]];
    seen[start.id] = starts;
    while (stack.length) {
      const top = stack[stack.length - 1];
      if (top[2] === top[1].length) {
        order.push(stack.pop()[0]);
        continue;
      }
      const source = top[1][top[2]++]?.source;
      if (source?.scope === scope && seen[source.id] !== starts) {
        seen[source.id] = starts;
        stack.push([source, needsOf(source), 0]);
      }
    }
  }
  return order;
}

function couldBeShape({ type: { dtype, dims } }) {
  if (!dims) return dtype === "int64";
  const isShort = typeof dims[0] === "number" && dims[0] <= LONGEST_SHAPE;
  return dims.length === 0 || (dims.length === 1 && isShort);
}

function classify(vertex) {
  if (vertex.kind !== Kind.node) {
    vertex.isStored = vertex.isFixed = vertex.kind === Kind.initializer;
    return;
  }
  const sources = vertex.inputs.filter(Boolean).map((value) => value.source ?? {});
  const isPlain = !vertex.bodies.length && ["", "ai.onnx"].includes(vertex.operator[1]);
  const isInner = vertex.outputs.some((value) => value.readers.length) &&
    vertex.outputs.every((value) => value.readers.every((reader) => reader.kind === Kind.node));
  if (!isPlain) return;
  vertex.isFixed = sources.every((source) => source.isFixed) && !vertex.op.startsWith("Random");
  if (!isInner) return;
  // Exporters share equal weights through Identity nodes.
  const isAlias = vertex.op === "Identity" && Boolean(sources[0]?.isStored);
  vertex.isStored = vertex.op === "Constant" || isAlias;
  const isWhole = vertex.outputs.every(({ type }) => ["int64", "bool"].includes(type.dtype));
  const followsShapes = sources.every((source) => source.isShape || source.isFixed) &&
    (vertex.isFixed ? isWhole : sources.some((source) => source.isShape)) &&
    vertex.outputs.every(couldBeShape);
  vertex.isShape = !vertex.isStored && (["Shape", "Size"].includes(vertex.op) || followsShapes);
}

// Classify the vertices and order each scope. What only serves a node comes just before it.
export function arrange(model) {
  const seen = new Array(model.vertices.length).fill(null);
  for (const scope of model.scopes) findCaptures(scope);
  for (const scope of model.scopes) {
    const order = inRunOrder(scope.vertices, scope, seen);
    order.forEach(classify);
    const leading = order.filter((vertex) => !vertex.isFixed && !vertex.isShape);
    scope.vertices = inRunOrder(leading.concat(order), scope, seen);
  }
}
