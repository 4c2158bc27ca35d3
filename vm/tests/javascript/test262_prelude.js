// The part of test262's harness that the sample uses. An async case is over when `$finished` settles.

function Test262Error(message = "") {
  this.message = message;
}
Test262Error.prototype.toString = function () { return `Test262Error: ${this.message}`; };
Test262Error.thrower = (message) => { throw new Test262Error(message); };

function assert(value, message = "not true") {
  if (value !== true) throw new Test262Error(message);
}

// Cases change the built-ins, so these use none.
const $same = (a, b) => (a === b ? a !== 0 || 1 / a === 1 / b : a !== a && b !== b);

function compareArray(actual, expected) {
  let index = 0;
  while (index < expected.length && $same(actual[index], expected[index])) index++;
  return index === expected.length && actual.length === expected.length;
}

assert.sameValue = (a, b, message = "the values differ") => assert($same(a, b), message);
assert.notSameValue = (a, b, message = "the values are the same") => assert(!$same(a, b), message);
assert.compareArray = (a, b, message = "the arrays differ") => assert(compareArray(a, b), message);

assert.throws = (kind, action, message = "") => {
  assert(typeof action === "function", "there is nothing to call");
  try {
    action();
  } catch (thrown) {
    return assert(typeof thrown === "object" && thrown?.constructor === kind, `another error was thrown: ${message}`);
  }
  assert(false, `nothing was thrown: ${message}`);
};

function $DONOTEVALUATE() {
  throw new Test262Error("this should not have run");
}

let $DONE;
const $finished = new Promise((resolve, reject) => {
  $DONE = (error) => (error ? reject(error) : resolve());
});
