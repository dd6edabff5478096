// The formulas of a profile, such as "768*batch*floor((height+1)/2)", at given sizes.

const FUNCTIONS = new Map([
  ["floor", Math.floor],
  ["min", Math.min],
  ["max", Math.max],
  ["broadcast", (a, b) => (a === 1 ? b : a)],
]);

// A symbol with punctuation stands in brackets. One that is a sum is better read as a sum.
function tokenize(formula, symbols) {
  const odd = symbols.filter((symbol) => /[-*/,()]/.test(symbol) && !symbol.includes("+"));
  const tokens = [];
  for (let rest = formula; rest;) {
    const start = rest;
    const symbol = odd.find((each) => start.startsWith(`(${each})`));
    const token = symbol ?? /^[-+*/,()]|^[^-+*/,()]+/.exec(rest)[0];
    rest = rest.slice(token.length + (symbol ? 2 : 0));
    if (token.trim()) tokens.push(token.trim());
  }
  return tokens;
}

class Evaluation {
  constructor(tokens, sizeOf) {
    this.tokens = tokens;
    this.at = 0;
    this.sizeOf = sizeOf;
  }

  take(token) {
    const isNext = this.tokens[this.at] === token;
    if (isNext) this.at++;
    return isNext;
  }

  sum() {
    for (let total = this.product(); ;) {
      if (this.take("+")) total += this.product();
      else if (this.take("-")) total -= this.product();
      else return total;
    }
  }

  product() {
    for (let total = this.factor(); ;) {
      if (this.take("*")) total *= this.factor();
      else if (this.take("/")) total /= this.factor();
      else return total;
    }
  }

  operands() {
    const operands = [this.sum()];
    while (this.take(",")) operands.push(this.sum());
    return this.take(")") ? operands : [NaN];
  }

  factor() {
    if (this.take("-")) return -this.factor();
    if (this.take("(")) return this.operands()[0];
    const word = this.tokens[this.at++];
    if (word === undefined) return NaN;
    if (FUNCTIONS.has(word) && this.take("(")) return FUNCTIONS.get(word)(...this.operands());
    return /^\d+$/.test(word) ? Number(word) : this.sizeOf(word);
  }
}

// The sizes that open dimensions are taken to have, and the amounts that follow from them.
export class Sizes {
  constructor(inputs, formulas) {
    const axes = inputs.flatMap(({ name, type }) => (type.dims ?? [])
      .map((dim, axis) => ({ dim, axis, unnamed: `${name}[${axis}]` }))
      .filter(({ dim }) => typeof dim !== "number"));
    const leading = axes.filter(({ axis }) => axis === 0);
    const batches = new Set(leading.flatMap(({ dim, unnamed }) => [dim, unnamed]));
    this.symbols = [...new Set(axes.map(({ dim, unnamed }) => dim ?? unnamed))];
    this.defaults = new Map();
    for (const formula of formulas) {
      new Evaluation(tokenize(formula, this.symbols), (symbol) => {
        this.defaults.set(symbol, batches.has(symbol) ? 1 : 128);
        return 1;
      }).sum();
    }
    this.choose(new Map());
  }

  choose(chosen) {
    this.current = new Map([...this.defaults, ...chosen]);
    this.results = new Map();
  }

  // A lower bound if part of the amount is unknown.
  evaluate([amount]) {
    if (typeof amount === "number") return amount;
    if (!this.results.has(amount)) {
      const sizeOf = (symbol) => this.current.get(symbol);
      const result = new Evaluation(tokenize(amount, this.symbols), sizeOf).sum();
      this.results.set(amount, result > 0 ? result : 0);
    }
    return this.results.get(amount);
  }
}
