-- Lets generated code use one closure again and again, since LuaJIT cannot compile the making of one.
--
-- A loan holds a lifted callback and, from index 1, the variables that it reads when it is called. It is
-- used again only if it was lent to a built-in, which neither keeps the callback nor shows it to the script.
local js = require("core.values")

-- For each such built-in, a test of the argument before the callback, or of `NO_ARGUMENT`.
local borrowers = {}
local NO_ARGUMENT = {}
js.NO_ARGUMENT = NO_ARGUMENT

local function is_first(before) return before == NO_ARGUMENT end

function js.borrows_first(builtin)
  borrowers[builtin] = is_first
end

function js.borrows_second(builtin, accepts)
  borrowers[builtin] = function(before) return before ~= NO_ARGUMENT and (not accepts or accepts(before)) end
end

-- By the function that makes their callbacks. Being weak, they keep no variable alive for long.
local spares = setmetatable({}, { __mode = "v" })

local function new_loan(make, is_reusable)
  local loan = { callback = false, make = is_reusable and make, below = false }
  loan.callback = make(loan)
  return loan
end

function js.lend(make, callee, before)
  local accepts = borrowers[callee]
  if not (accepts and accepts(before)) then return (new_loan(make, false)) end
  local loan = spares[make]
  if not loan then return (new_loan(make, true)) end
  spares[make] = loan.below
  return loan
end

function js.end_loan(loan)
  local make = loan.make
  if make then loan.below, spares[make] = spares[make] or false, loan end
end
