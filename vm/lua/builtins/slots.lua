-- The internal slots that more than one module looks at, so that a test for one loads no other.

local slot = require("core.js").slot

return {
  ARRAY_BUFFER = slot("array buffer"),
  BYTES = slot("bytes"),
  DATE = slot("date"),
  MAP = slot("map"),
  REGEXP = slot("regexp"),
  SET = slot("set"),
}
