// LuaJIT on arm64 keeps integers apart from other numbers, and an integer has no -0.
const values = [0, -0, 1, -1, 3, -3, 0.3, -0.3, -0.5, -(2 ** 31)];
const signs = (results) => results.map((n) => (n !== 0 ? "." : 1 / n < 0 ? "-" : "+")).join("");
const twice = (compute) => {
  const first = signs(compute());
  let compiled;
  for (let round = 0; round < 150; round++) compiled = compute();
  return first === signs(compiled) ? first : `${first}, then ${signs(compiled)}`;
};
const ofOne = (f) => twice(() => values.map((a) => f(a)));
const ofTwo = (f) => twice(() => values.flatMap((a) => values.map((b) => f(a, b))));

check(() => [0 * -1, -1 * 0, 0 * 1, -0 * -1, (1 - 1) * -2, false * -1, -1 * null, "0" * -1, -(1 - 1), 0 / -1, -3 % 3]);
check(() => ofTwo((a, b) => a * b));
check(() => ofTwo((a, b) => (a *= b)));
check(() => ofTwo((a, b) => (a | 0) * (b | 0)));
check(() => [ofOne((a) => 0 * a), ofOne((a) => a * 0), ofOne((a) => -2 * a), ofOne((a) => a * -2), ofOne((a) => a * 2)]);
check(() => ofTwo((a, b) => a / b));
check(() => ofTwo((a, b) => a % b));
check(() => ofTwo((a, b) => a + b));
check(() => ofTwo((a, b) => a - b));
check(() => ofTwo((a, b) => (a * 0) ** b));
check(() => [ofOne((a) => -a), ofOne((a) => -(a | 0)), ofOne((a) => ++a), ofOne((a) => --a)]);
check(() => [ofOne((a) => Math.ceil(a)), ofOne((a) => Math.floor(a)), ofOne((a) => Math.round(a)), ofOne((a) => Math.trunc(a))]);
check(() => ["abs", "sign", "sqrt", "fround", "sin", "cbrt"].map((name) => ofOne(Math[name])));
check(() => [ofTwo(Math.min), ofTwo(Math.max), ofTwo(Math.imul), ofTwo(Math.atan2)]);
check(() => [JSON.parse("[-0, -0.0, 0]"), Number("-0"), parseInt("-0"), parseFloat("-0"), structuredClone([-0])]);
check(() => [new Date(-0).getTime(), new Date(-0.5).getTime(), [1].indexOf(1, -0), [...new Set([-0])], (-0).toLocaleString()]);
