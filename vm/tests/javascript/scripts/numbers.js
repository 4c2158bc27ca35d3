const samples = [0, -0, 0.5, 1.005, 2.5, -1.45, 999.9995, 1234567.891, 0.000001234, 1e21, 999999, 12345, NaN, -Infinity];
check(() => samples.map((n) => [String(n), n.toFixed(), n.toFixed(2), n.toPrecision(1), n.toPrecision(5), n.toExponential(), n.toExponential(2)].join(" ")));
check(() => [255.5, -0.1, 1 / 3, 2 ** 60, 1e21, 0.999999999].map((n) => [2, 7, 16, 36].map((radix) => n.toString(radix)).join(" ")));
check(() => [" 12 ", "1e", ".5", "5.", ".", "0b11", "-0x1", "1_0", "inf", "-Infinity", "-0", "\ufeff1", "1e999", "0x"].map((s) => [Number(s), parseFloat(s), parseInt(s)]));
check(() => [parseInt("zz", 36), parseInt("12", 1), parseInt("0x1f", 16), parseInt("9".repeat(25)), ["1", "2", "3"].map(parseInt)]);
check(() => [() => (1).toFixed(101), () => (1).toString(1), () => (1).toPrecision(0)].map(attempt));
check(() => [-0.5, 0.49999999999999994, 2.5, -2.5, -0.2, 2 ** 52 + 1].map(Math.round));
check(() => [Math.max(), Math.min(0, -0), Math.max(-0, 0), Math.max(1, NaN, 2), Math.max("3", 2), Math.imul(0xffffffff, 0x7fffffff), Math.clz32(0), Math.hypot(3, 4, 12)]);
check(() => ["sin", "cos", "tan", "exp", "log", "log2", "log10", "log1p", "expm1", "atan", "cbrt", "tanh", "sinh", "cosh", "asinh", "acosh"].map((name) => [0.1, 2, 10, 27, 700.5, 1000].map((n) => Math[name](n).toPrecision(14)).join(" ")));
check(() => [Math.pow(10, 308), 10 ** -5, 2 ** 0.5, 1.1 ** 50, (-8) ** (1 / 3), 1 ** Infinity, Math.atan2(1, -2)]);
for (const options of [
  undefined, { maximumFractionDigits: 0 }, { minimumFractionDigits: 2, maximumFractionDigits: 2 }, { style: "percent" },
  { style: "currency", currency: "USD" }, { style: "currency", currency: "JPY", signDisplay: "always" }, { notation: "compact" },
  { notation: "compact", compactDisplay: "long", maximumFractionDigits: 1 }, { maximumSignificantDigits: 2 },
  { minimumSignificantDigits: 3, signDisplay: "exceptZero" }, { useGrouping: false, minimumIntegerDigits: 2 },
]) check(() => samples.map((n) => n.toLocaleString("en-US", options)).join(" | "));
check(() => [new Intl.NumberFormat().format("1234.5"), [1234, 5678].toLocaleString()]);
