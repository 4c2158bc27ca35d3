return {
  "eval", "Proxy", "BigInt", "Int8Array", "Uint8ClampedArray", "Int16Array", "Uint16Array", "Int32Array",
  "Uint32Array", "Float16Array", "Float32Array", "Float64Array", "BigInt64Array", "BigUint64Array", "DataView",
  "SharedArrayBuffer", "Atomics", "WeakRef", "FinalizationRegistry",
}
