-- Sets up `require`, and gives the functions that the Rust side calls.
local host = ...

-- The defaults suit small programs. Scripts are large, and each operator is a call to inline.
jit.opt.start("maxtrace=16000", "maxirconst=1000", "maxside=300", "maxmcode=65536", "sizemcode=256", "loopunroll=40")
-- That makes a trace slow to compile, and a long one very slow. So traces are kept short. A loop must get hot well
-- before the exits inside it, whose traces would otherwise unroll it until they were too long. `hotexit` is a byte.
jit.opt.start("hotloop=60", "hotexit=200", "maxrecord=1200")

local preload = package.preload
local loading = {}
local loaded = {
  host = host,
  ffi = require("ffi"),
  modules = { is_loading = function(name) return loading[name] end },
}

local function load_module(name)
  if preload[name] then return preload[name](name) end
  if loading[name] then error("the module " .. name .. " needs itself", 0) end
  loading[name] = true
  -- Compiling code that runs once would cost more than it saves.
  local was_compiling = jit.status()
  jit.off()
  -- On a stack of its own, so that a script's deep recursion cannot leave it half loaded.
  local is_ok, result = coroutine.resume(coroutine.create(host.load_module(name)))
  if was_compiling then jit.on() end
  loading[name] = nil
  if not is_ok then error(result, 0) end
  return result or true
end

function require(name)
  local module = loaded[name]
  if not module then
    module = load_module(name)
    loaded[name] = module
  end
  return module
end

return require("core.turns")
