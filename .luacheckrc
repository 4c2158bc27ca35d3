std = "luajit"
max_line_length = 120

-- The host gives the first file LuaJIT's FFI as a global, and that file replaces `require`.
files["vm/lua/boot.lua"] = { globals = { "require" } }
