-- The registers that the parts of the core share. `false` stands for none.
return {
  -- The coroutine that is running.
  task = false,
  -- The innermost iterator that the running coroutine must close if it throws.
  open_iterator = false,
  -- Passes `new.target` to a function that reads it.
  new_target = false,
  -- Set once a limit or the host has ended the script.
  fatal = false,
}
